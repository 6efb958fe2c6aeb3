package dev.muster.dockerapi;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UPDATED;
import static dev.muster.dockerapi.DockerServiceFixture.container;
import static dev.muster.dockerapi.DockerServiceFixture.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.loader.LoadException;
import dev.muster.model.ApiException;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.spec.ServiceSpecs;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** From the JSON that a client sends to the stored service, and back. */
class DockerServiceRequestTest {
  private static final String FULL =
      """
      {'Name': 'shop_web', 'Labels': {'tier': 'front'},
       'TaskTemplate': {
         'ContainerSpec': {
           'Image': 'web:1', 'Command': ['sh'], 'Args': ['-c', ''], 'Env': ['Z=1', 'A=b=c'],
           'Init': false, 'TTY': true, 'StopGracePeriod': 0, 'Isolation': 'default',
           'Hosts': ['192.0.2.1 db database'], 'DNSConfig': {'Search': ['example.test']},
           'Ulimits': [{'Name': 'core', 'Soft': 0, 'Hard': -1}],
           'Mounts': [{'Type': 'tmpfs', 'Target': '/t', 'TmpfsOptions': {'Options': [['noexec']]}}]},
         'Resources': {'Limits': {'NanoCPUs': 4000000000, 'MemoryBytes': 8589934592}},
         'RestartPolicy': {'Condition': 'on-failure', 'Delay': 0, 'MaxAttempts': 3},
         'ForceUpdate': 0, 'Runtime': 'container'},
       'Mode': {'Replicated': {'Replicas': 0}},
       'UpdateConfig': {
         'Parallelism': 0, 'FailureAction': 'pause', 'MaxFailureRatio': 0.5, 'Order': 'start-first'},
       'EndpointSpec': {
         'Mode': 'vip',
         'Ports': [{'Name': 'dns', 'Protocol': 'udp', 'TargetPort': 53, 'PublishMode': 'ingress'}]}}
      """;

  private final DockerServiceFixture shop = new DockerServiceFixture();

  @Test
  void aSpecReadsBackAsItWasSentAndMeansWhatItSays() {
    shop.create(FULL);

    assertThat(shop.shown()).isEqualTo(json(FULL));
    ServiceSpec spec = shop.service().spec();
    assertThat(spec.getTemplate().getEnvironmentMap()).isEqualTo(Map.of("Z", "1", "A", "b=c"));
    assertThat(spec.getTemplate().getLimits().getMemoryBytes()).isEqualTo(8L << 30);
    assertThat(spec.getTemplate().getContainer().getExtraHostsList()).hasSize(2);
    assertThat(shop.service().replicas()).isZero();
  }

  @Test
  void namesMayHaveAnyCaseAndNullIsAbsent() {
    shop.create(
        "{'labels': null, 'taskTemplate': {'containerspec': {'IMAGE': 'web:1', 'Env': null}}}");

    assertThat(shop.service().spec().getTemplate().getImage()).isEqualTo("web:1");
    assertThat(shop.service().replicas()).isEqualTo(1);
  }

  @Test
  void eachFieldThatHasNoEffectBringsAWarning() {
    shop.create(
        """
        {'Colour': 'red',
         'TaskTemplate': {'ContainerSpec': {'Image': 'web:1', 'Env': ['BARE'], 'Isolation': 'hyperv'}}}
        """);

    for (String field : List.of("Colour", "BARE", "Isolation"))
      assertThat(shop.warnings).as(field).filteredOn(warning -> warning.contains(field)).hasSize(1);
    assertThat(container(shop.shown()).getString("Isolation")).isEqualTo("hyperv");
  }

  @Test
  void aFaultIsRefusedByItsPlace() {
    Map.of(
            FULL.replace("'Replicas': 0", "'Replicas': -1"), "Mode.Replicated.Replicas",
            FULL.replace("'TargetPort': 53", "'TargetPort': '53'"), "Ports[0].TargetPort",
            FULL.replace("'Z=1'", "null"), "ContainerSpec.Env[0]",
            FULL.replace("start-first", "sideways"), "UpdateConfig.Order",
            FULL.replace("'Replicated'", "'Global': {}, 'Replicated'"), "only one service mode",
            FULL.replace("'Runtime'", "'Networks': [{'Target': 'x'}], 'Runtime'"), "network x")
        .forEach(
            (spec, place) ->
                assertThatThrownBy(() -> shop.create(spec))
                    .isInstanceOf(ApiException.class)
                    .hasMessageContaining(place));
    assertThat(shop.view.services()).isEmpty();
  }

  @Test
  void aSpecThatIsSentBackMakesNoRevision() {
    shop.create(FULL);

    shop.update(spec -> {});
    shop.update(spec -> spec.put("Mode", json("{'Replicated': {'Replicas': 3}}")));

    assertThat(shop.service().history()).hasSize(1);
    assertThat(shop.service().replicas()).isEqualTo(3);
  }

  @Test
  void anEditKeepsWhatDockersShapeCannotHold() throws LoadException {
    shop.deploy(
        "privileged: true, shm_size: 8m, security_opt: [systempaths=unconfined],"
            + " environment: {OLD: '1'}, ports: ['127.0.0.1:8080:80']");
    ServiceSpec before = shop.service().spec();

    shop.update(spec -> {});
    assertThat(shop.service().history()).hasSize(1);
    shop.update(spec -> container(spec).put("Env", List.of("NEW=2")));

    ServiceSpec.Builder expected = before.toBuilder();
    expected.getTemplateBuilder().clearEnvironment().putEnvironment("NEW", "2");
    assertThat(shop.service().spec()).isEqualTo(expected.build());
  }

  @Test
  void networksInTheirOldPlaceReadBackAndCanBeEditedThere() {
    shop.create(
        "{'Networks': [{'Target': 'host'}], 'TaskTemplate': {'ContainerSpec': {'Image': 'web'}}}");
    assertThat(shop.shown().getJsonArray("Networks"))
        .hasSize(1)
        .isEqualTo(shop.shown().getJsonObject("TaskTemplate").getJsonArray("Networks"));

    shop.update(spec -> spec.put("Networks", List.of(Map.of("Target", "none"))));
    shop.update(spec -> spec.remove("Networks"));

    assertThat(shop.service().spec().getTemplate().getNetworks(0).getNetwork()).isEqualTo("none");
  }

  @Test
  void namingTheDefaultOrderCountsThroughEitherApi() throws LoadException {
    String named = "deploy: {update_config: {order: stop-first}}";
    shop.deploy("");
    shop.update(
        spec -> spec.put("UpdateConfig", json("{'Parallelism': 1, 'Order': 'stop-first'}")));
    assertThat(ServiceSpecs.stopsBeforeMoving(shop.service().spec())).isTrue();

    assertThat(shop.deploy("").getChanges(0).getDetailsList())
        .containsExactly("a task that moves starts first");
    assertThat(shop.shown().containsKey("UpdateConfig")).isFalse();

    assertThat(shop.deploy(named).getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UPDATED);
    assertThat(shop.deploy(named).getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(ServiceSpecs.stopsBeforeMoving(shop.service().spec())).isTrue();
    assertThat(shop.service().history()).hasSize(1);
  }

  @Test
  void defaultsThatAreReadAndSentBackChangeNothing() {
    shop.create("{'TaskTemplate': {'ContainerSpec': {'Image': 'web'}}}");

    shop.send(shop.shown(/* defaults= */ true));

    assertThat(shop.service().history()).hasSize(1);
    assertThat(ServiceSpecs.stopsBeforeMoving(shop.service().spec())).isFalse();
  }

  @Test
  void onlyAStackFileBringsBackAServiceThatIsBeingRemoved() throws LoadException {
    shop.deploy("");
    JsonObject fromFile = shop.shown();
    shop.commit(proposal -> new ServiceChanges(proposal).removeService(DockerServiceFixture.NAME));

    assertThatThrownBy(() -> shop.scale(2)).hasMessageContaining("is being removed");
    assertThatThrownBy(() -> shop.update(spec -> spec.remove("Labels")))
        .hasMessageContaining("is being removed");

    shop.send(fromFile);
    assertThat(shop.service().removed()).isFalse();
  }

  @Test
  void aPreferenceThatIsNoLabelIsAcceptedAsInSwarm() {
    shop.create(
        """
        {'TaskTemplate': {'ContainerSpec': {'Image': 'web:1'}, 'Placement': {'Preferences': [
          {'Spread': {'SpreadDescriptor': 'node.id'}}, {'Spread': {'SpreadDescriptor': 'node.labels.zone'}}]}}}
        """);

    assertThat(shop.service().spec().getPlacement().getSpreadList())
        .containsExactly("node.labels.zone");
    assertThat(shop.warnings).filteredOn(warning -> warning.contains("'node.id'")).hasSize(1);
    assertThat(shop.shown().encode()).contains("node.id");
  }

  @Test
  void maxConcurrentAndTheLabelAreOneSetting() throws Exception {
    shop.deploy("deploy: {mode: replicated-job, replicas: 9, labels: {muster.max-concurrent: 2}}");
    assertThat(shop.shown().getJsonObject("Mode")).isEqualTo(job(2));

    shop.update(spec -> spec.put("Mode", job(3)));
    assertThat(ServiceSpecs.maxConcurrent(shop.service().spec())).hasValue(3);

    shop.update(spec -> spec.put("Mode", job(9)));
    assertThat(ServiceSpecs.maxConcurrent(shop.service().spec())).isEmpty();
  }

  private static JsonObject job(int maxConcurrent) {
    return json(
        "{'ReplicatedJob': {'MaxConcurrent': " + maxConcurrent + ", 'TotalCompletions': 9}}");
  }

  @Test
  void aSubpathMustStayInsideANamedVolume() {
    String spec =
        "{'TaskTemplate': {'ContainerSpec': {'Image': 'web:1', 'Mounts': [{'Type': 'volume', 'Source': '%s', 'Target': '/a', 'VolumeOptions': {'Subpath': '%s'}}]}}}";
    for (String outside : List.of("/etc", "..", "a/../../b"))
      assertThatThrownBy(() -> shop.create(spec.formatted("data", outside)))
          .hasMessageContaining("must be relative");
    assertThatThrownBy(() -> shop.create(spec.formatted("", "a"))).hasMessageContaining("named");

    shop.create(spec.formatted("data", "a/b"));

    assertThat(shop.service().spec().getTemplate().getMounts(0).getVolume().getSubpath())
        .isEqualTo("a/b");
  }

  @Test
  void genericResourcesGoBothWays() throws Exception {
    shop.deploy(
        "deploy: {resources: {reservations: {generic_resources: [{discrete_resource_spec: {kind: GPU, value: 2}}]}}}");

    shop.send(new JsonObject(shop.shown().encode().replace("\"Value\":2", "\"Value\":3")));

    assertThat(shop.service().spec().getTemplate().getReservations().getGenericMap())
        .isEqualTo(Map.of("GPU", 3L));
  }
}
