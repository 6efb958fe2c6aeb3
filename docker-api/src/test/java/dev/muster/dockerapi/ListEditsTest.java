package dev.muster.dockerapi;

import static dev.muster.dockerapi.DockerServiceFixture.container;
import static dev.muster.dockerapi.DockerServiceFixture.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Mount;
import dev.muster.loader.LoadException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A client sorts a spec's lists as it likes, and sees only a part of what is in them. */
class ListEditsTest {
  private final DockerServiceFixture shop = new DockerServiceFixture();

  @Test
  void whatIsRemovedAfterAReorderIsWhatWasNamed() throws LoadException {
    shop.deploy(
        "volumes: ['/l:/logs', '/d:/data:z'], ports: ['81:81', '127.0.0.1:80:80'],"
            + " deploy: {placement: {constraints: [node.labels.b==1, node.labels.a==1]}}");

    shop.update(spec -> lists(spec).forEach(list -> list.add(list.remove(0))));
    shop.update(spec -> lists(spec).forEach(list -> list.remove(1)));

    Mount left = shop.service().spec().getTemplate().getMounts(0);
    assertThat(left.getTarget()).isEqualTo("/data");
    assertThat(left.getBind().getSelinux()).isEqualTo("z");
    assertThat(ports()).containsExactly("127.0.0.1:80-0:80");
    assertThat(shop.service().spec().getPlacement().getConstraintsList())
        .containsExactly("node.labels.a==1");
  }

  @Test
  void aPortKeepsItsHostAddressesWhenOneOfItsNumbersChanges() throws LoadException {
    shop.deploy("ports: ['127.0.0.1:8080:80', '127.0.0.2:8080:80']");

    publish("{'PublishedPort': 8080, 'TargetPort': 81}");
    assertThat(ports()).containsExactly("127.0.0.1:8080-0:81", "127.0.0.2:8080-0:81");

    publish("{'PublishedPort': 9090, 'TargetPort': 81}");
    assertThat(ports()).containsExactly("127.0.0.1:9090-0:81", "127.0.0.2:9090-0:81");
  }

  @Test
  void aPortThatIsAddedTakesNothingFromOneThatStays() throws LoadException {
    shop.deploy("ports: ['127.0.0.1:8000-8010:80']");

    publish("{'PublishedPort': 9090, 'TargetPort': 80}, {'TargetPort': 80}");

    assertThat(ports()).containsExactly(":9090-0:80", "127.0.0.1:8000-8010:80");
  }

  @Test
  void aNumberTakesThePlaceOfAWholeRange() throws LoadException {
    shop.deploy("ports: ['127.0.0.1:8000-8010:80']");

    publish("{'PublishedPort': 9090, 'TargetPort': 80}");

    assertThat(ports()).containsExactly("127.0.0.1:9090-0:80");
  }

  @Test
  void aMountThatIsEditedKeepsWhatWasNotShown() throws LoadException {
    shop.deploy("volumes: ['/d:/data:z']");

    shop.update(
        spec ->
            container(spec)
                .getJsonArray("Mounts")
                .getJsonObject(0)
                .put("ReadOnly", true)
                .put("Target", "/moved"));

    Mount mount = shop.service().spec().getTemplate().getMounts(0);
    assertThat(mount.getTarget()).isEqualTo("/moved");
    assertThat(mount.getReadOnly()).isTrue();
    assertThat(mount.getBind().getSelinux()).isEqualTo("z");
  }

  private void publish(String ports) {
    shop.update(spec -> spec.put("EndpointSpec", json("{'Ports': [" + ports + "]}")));
  }

  private List<String> ports() {
    return shop.service().spec().getPortsList().stream()
        .map(
            port ->
                "%s:%d-%d:%d"
                    .formatted(
                        port.getHostIp(),
                        port.getPublished(),
                        port.getPublishedEnd(),
                        port.getTarget()))
        .toList();
  }

  private static List<JsonArray> lists(JsonObject spec) {
    return List.of(
        container(spec).getJsonArray("Mounts"),
        spec.getJsonObject("EndpointSpec").getJsonArray("Ports"),
        spec.getJsonObject("TaskTemplate").getJsonObject("Placement").getJsonArray("Constraints"));
  }
}
