package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.store.v1.Attachment;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AttachedContainersTest {
  private static final JsonObject REQUEST =
      json(
          """
          {'Hostname': 'box', 'Labels': null, 'HostConfig': {'NetworkMode': '0123456789ab', 'Dns': ['192.0.2.53']},
           'NetworkingConfig': {'EndpointsConfig': {'0123456789ab': {'Aliases': ['helper']}, 'local': {'Aliases': ['own']}}}}
          """);

  private final AttachedContainers containers = new AttachedContainers("c1");
  private final Attachment lease =
      AttachedContainers.wanted(REQUEST, "0123456789ab")
          .setId("a")
          .setNetwork("open")
          .setAddress("10.9.0.7")
          .build();
  private final JsonObject attached =
      containers.attach(REQUEST, Map.of("0123456789ab", lease), "10.9.0.1");

  @Test
  void theCallGetsItsAddressAndTheNodesDnsServerAndKeepsItsOtherNetworks() {
    JsonObject endpoints = EngineJson.objectAt(attached, "NetworkingConfig", "EndpointsConfig");

    assertThat(new JsonObject(attached.getJsonObject("HostConfig").encode()))
        .isEqualTo(json("{'NetworkMode': 'open', 'Dns': ['10.9.0.1', '192.0.2.53']}"));
    assertThat(endpoints.fieldNames()).containsExactlyInAnyOrder("open", "local");
    assertThat(endpoints.getJsonObject("open").encode())
        .contains("10.9.0.7")
        .doesNotContain("helper");
    assertThat(endpoints.getJsonObject("local").encode()).contains("own");
  }

  @Test
  void aListedContainerCountsOnlyWhileItHasTheAddressOfItsLabel() {
    assertThat(attachments(listed("10.9.0.7")))
        .singleElement()
        .matches(Attachment::getRunning)
        .extracting(Attachment::getNamesList)
        .isEqualTo(List.of("tool", "box", "helper"));
    assertThat(attachments(listed("10.9.0.8"))).isEmpty();
    assertThat(
            attachments(listed("10.9.0.7").put("Labels", JsonObject.of(containers.label(), "?"))))
        .isEmpty();
  }

  @Test
  void theEnginesOwnModesAreNoNetworksToAskFor() {
    for (String mode : List.of("", "default", "host", "none", "bridge", "container:db"))
      assertThat(
              AttachedContainers.networks(json("{'HostConfig': {'NetworkMode': '" + mode + "'}}")))
          .isEmpty();
  }

  @Test
  void aLaterConnectionIsReadFromItsEndpointEvenAtTheAddressOfTheLabel() {
    JsonObject request = json("{'Container': 'tool', 'EndpointConfig': {'Aliases': ['again']}}");
    JsonObject inspected = JsonObject.of("Config", attached);
    Attachment later =
        AttachedContainers.wanted(request, inspected, containers.first(inspected).orElseThrow())
            .setId("b")
            .setNetwork("open")
            .setAddress("10.9.0.7")
            .build();
    JsonObject endpoint = containers.connect(request, later).getJsonObject("EndpointConfig");

    assertThat(endpoint.containsKey("Aliases")).isFalse();
    assertThat(containers.attachments(listed("10.9.0.7"), JsonObject.of("open", endpoint)).toList())
        .singleElement()
        .returns("a", Attachment::getFirstId)
        .returns(List.of("192.0.2.53"), Attachment::getNameServersList)
        .returns(List.of("tool", "box", "again"), Attachment::getNamesList);
  }

  @Test
  void aCloneDoesNotInheritTheLeaseOfAnEndpoint() {
    JsonObject original =
        containers
            .connect(new JsonObject(), lease.toBuilder().setAddress("10.9.0.99").build())
            .getJsonObject("EndpointConfig");
    JsonObject request =
        JsonObject.of(
            "NetworkingConfig", JsonObject.of("EndpointsConfig", JsonObject.of("open", original)));

    JsonObject clone = containers.attach(request, Map.of("open", lease), "10.9.0.1");

    assertThat(
            containers.attachments(
                listed("10.9.0.7"),
                EngineJson.objectAt(clone, "NetworkingConfig", "EndpointsConfig")))
        .extracting(Attachment::getAddress)
        .containsExactly("10.9.0.7");
  }

  private List<Attachment> attachments(JsonObject listed) {
    return containers
        .attachments(listed, EngineJson.objectAt(listed, "NetworkSettings", "Networks"))
        .toList();
  }

  private JsonObject listed(String address) {
    String container =
        "{'Names': ['/tool'], 'State': 'running', 'NetworkSettings': {'Networks': {'open': {'IPAMConfig': {'IPv4Address': '%s'}}}}}";
    return json(container.formatted(address)).put("Labels", attached.getJsonObject("Labels"));
  }

  private static JsonObject json(String text) {
    return new JsonObject(text.replace('\'', '"'));
  }
}
