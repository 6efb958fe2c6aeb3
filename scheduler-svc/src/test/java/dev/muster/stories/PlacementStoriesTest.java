package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.model.command.NetworkChanges;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.view.RecordKind;
import dev.muster.scheduler.plan.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlacementStoriesTest {
  private static final String WEB = "shop_web";

  private final ModelCluster cluster = new ModelCluster(1, 3);

  @Test
  void aTaskThatFitsNowhereCountsTheReasonsAndStartsOnceItFits() {
    label("node3", "ssd", "true");
    cluster.await(
        cluster.deploy(
            "hog",
            "services: {a: {image: app, deploy: {placement: {constraints: [node.labels.ssd==true]}, resources: {reservations: {memory: 3g}}}}}"));

    Progress end =
        deploy(
            "placement: {constraints: [node.labels.ssd==true]}, resources: {reservations: {memory: 1536m}}");
    assertThat(end.getMessage()).contains("2 nodes: node.labels.ssd==true; 1 node: 512 MiB short");

    cluster.change(changes -> changes.removeStack("hog"));
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.places(WEB)).containsExactly("node3");
  }

  @Test
  void preferencesSpreadOverALabelBeforeOverNodes() {
    Map.of("node1", "east", "node2", "east", "node3", "west")
        .forEach((node, zone) -> label(node, "zone", zone));

    done(deploy("replicas: 4, placement: {preferences: [{spread: node.labels.zone}]}"));

    assertThat(cluster.places(WEB)).containsExactly("node1", "node2", "node3", "node3");
  }

  @Test
  void maxReplicasPerNodeHoldsThroughAStartFirstUpdate() {
    String settings =
        "replicas: 3, placement: {max_replicas_per_node: 1}, update_config: {order: start-first}";
    done(deploy(settings));

    done(
        cluster.await(
            start("v2", settings), () -> assertThat(cluster.places(WEB)).doesNotHaveDuplicates()));

    assertThat(notes()).singleElement().asString().contains("max_replicas_per_node");
    assertThat(deploy(settings.replace("replicas: 3", "replicas: 4")).getMessage())
        .contains("3 nodes: max_replicas_per_node is 1");
  }

  @Test
  void startFirstFallsBackWhereThereIsNoRoomForTwo() {
    String settings =
        "replicas: 3, resources: {reservations: {memory: 3g}}, update_config: {order: start-first}";
    done(deploy(settings));

    done(cluster.await(start("v2", settings), () -> ModelInvariants.always(cluster)));

    assertThat(notes()).singleElement().asString().contains("2 GiB short");
  }

  @Test
  void anUpdateGoesThroughAFullAddressPool() {
    String file =
        "{services: {web: {image: 'app:%s', deploy: {replicas: 4, placement: {constraints: [node.id==node1]}, update_config: {order: start-first}}}}, networks: {default: {ipam: {config: [{subnet: 10.9.0.0/29}]}}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1"))));

    done(
        cluster.await(
            cluster.deploy("shop", file.formatted("v2")), () -> ModelInvariants.always(cluster)));

    assertThat(notes()).singleElement().asString().contains("an address");
  }

  @Test
  void hostPortsKeepReplicasApartThroughAnUpdate() {
    String file =
        "services: {web: {image: 'app:%s', ports: [{target: 80, published: 80, mode: host}], deploy: {replicas: 3}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1"))));

    done(
        cluster.await(
            cluster.deploy("shop", file.formatted("v2")), () -> ModelInvariants.always(cluster)));
  }

  @Test
  void aPlatformGoesByEitherOfItsNames() {
    cluster.join(facts -> facts.setPlatform("linux/arm64"));

    done(
        cluster.await(
            cluster.deploy(
                "shop",
                "services: {web: {image: app, platform: linux/aarch64, deploy: {replicas: 2}}}")));

    assertThat(cluster.places(WEB)).containsExactly("node4", "node4");
  }

  @Test
  void aNewConstraintMovesOnlyTheTasksThatBreakIt() {
    done(deploy("replicas: 3"));
    List<ModelTask> staying =
        Stream.of(0, 1).flatMap(at -> cluster.nodes.get(at).containers().stream()).toList();

    done(
        cluster.await(
            start("v1", "replicas: 3, placement: {constraints: [node.hostname!=node3]}"),
            () -> assertThat(cluster.containers()).hasSizeGreaterThanOrEqualTo(3)));

    assertThat(cluster.containers()).hasSize(3).containsAll(staying);
    assertThat(cluster.places(WEB)).doesNotContain("node3");
  }

  @Test
  void aGlobalServiceFollowsItsNodesAndCatchesUpOneThatWasAway() {
    done(deploy("mode: global"));
    ModelNode late = cluster.join(facts -> {});
    cluster.pass(Duration.ofSeconds(10));
    done(cluster.await(cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_DRAIN)));
    assertThat(cluster.places(WEB)).containsExactly("node2", "node3", "node4");

    cluster.cutOff(late);
    Progress end = cluster.await(start("v2", "mode: global"));
    done(end);
    assertThat(end.getServices(0).getActivity()).contains("node4 is silent");
    cluster.reconnect(late);
    cluster.pass(Duration.ofSeconds(20));

    assertThat(cluster.containers())
        .hasSize(3)
        .allMatch(task -> task.template.getTask().getImage().equals("app:v2"));
  }

  @Test
  void aGlobalServiceThatFitsNoNodeIsNoSuccess() {
    assertThat(deploy("mode: global, placement: {constraints: [node.labels.gpu==1]}").getMessage())
        .contains("3 nodes: node.labels.gpu==1");
  }

  @Test
  void aDrainKeepsAnExplicitStopFirstAndTakesOneSlotAtATime() {
    Stream.of(1, 2)
        .forEach(at -> cluster.setAvailability(cluster.nodes.get(at), AVAILABILITY_PAUSE));
    done(deploy("replicas: 3, update_config: {order: stop-first}"));
    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_ACTIVE);

    done(
        cluster.await(
            cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_DRAIN),
            () -> assertThat(cluster.containers()).hasSizeBetween(2, 3)));

    assertThat(cluster.places(WEB)).containsOnly("node2");
  }

  @Test
  void aRebalanceMovesTheFewestTasksAndThenNone() {
    done(deploy("replicas: 8"));
    cluster.join(facts -> {});

    ChangeResponse moves = rebalance();
    done(cluster.await(moves));

    assertThat(moves.getChanges(0).getDetailsList())
        .hasSize(2)
        .allMatch(move -> move.endsWith("-> node4"));
    assertThat(cluster.nodes).allMatch(node -> node.containers().size() == 2);
    assertThat(rebalance().getChangesList()).isEmpty();
  }

  @Test
  void whereNoNodeCanJoinNetworksAStackStaysOnOne() {
    var plain = new ModelCluster(1, 0);
    Stream.of(1, 2)
        .forEach(number -> plain.join(facts -> facts.setNetworkObstacle("no NET_ADMIN")));

    done(
        plain.await(
            plain.deploy(
                "shop", "services: {web: {image: app, deploy: {replicas: 2}}, db: {image: app}}")));

    assertThat(plain.nodes.get(0).containers())
        .hasSize(3)
        .allMatch(task -> task.assignment.getAddressesCount() == 0);
  }

  @Test
  void aRolloutUsesTheRoomThatItsEarlierSlotsLeave() {
    Stream.of(1, 2)
        .forEach(at -> cluster.setAvailability(cluster.nodes.get(at), AVAILABILITY_PAUSE));
    done(deploy("replicas: 2, resources: {reservations: {memory: 2g}}"));
    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_ACTIVE);

    done(
        cluster.await(
            start("v1", "replicas: 2, resources: {reservations: {memory: 3g}}"),
            () -> ModelInvariants.always(cluster)));

    assertThat(cluster.places(WEB)).containsExactly("node1", "node2");
  }

  @Test
  void aHostPortPassesToTheServiceThatItsHolderNowDependsOn() {
    String held =
        "image: app, ports: [{target: 80, published: 80, mode: host}], deploy: {placement: {constraints: [node.id==node1]}}";
    done(cluster.await(cluster.deploy("shop", "services: {web: {" + held + "}}")));

    done(
        cluster.await(
            cluster.deploy(
                "shop",
                "services: {web: {image: app, depends_on: [proxy]}, proxy: {" + held + "}}")));
  }

  @Test
  void aFixedAddressPassesToARenamedService() {
    String file =
        "{services: {%s: {image: app, networks: {default: {ipv4_address: 10.9.0.9}}}}, networks: {default: {ipam: {config: [{subnet: 10.9.0.0/24}]}}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("old"))));

    done(
        cluster.await(
            cluster.deploy(
                ModelCluster.request("shop", file.formatted("web")).setPrune(true).build(),
                Map.of())));

    assertThat(new ClusterQueries(cluster.view).inspect(WEB).getService().getAddressesMap())
        .containsValue("10.9.0.9");
  }

  @Test
  void aNodeGivesItsAddressBackWithItsLastTask() {
    done(deploy("replicas: 3"));

    done(deploy("replicas: 2"));
    cluster.tick();

    assertThat(cluster.view.find(RecordKind.NETWORK, "shop_default").orElseThrow().getGatewaysMap())
        .containsOnlyKeys("node1", "node2");
  }

  @Test
  void thePortsOfTheNetworksThemselvesCannotBePublished() {
    assertThatThrownBy(
            () -> cluster.deploy("shop", "services: {web: {image: app, ports: ['7353:53']}}"))
        .hasMessageContaining("Muster's own networks");
  }

  @Test
  void aMistypedExternalNetworkStopsNothingAndMendsWhenItIsMade() {
    done(deploy(""));
    List<ModelTask> before = cluster.containers();

    Progress end =
        cluster.await(
            cluster.deploy(
                "shop",
                "{services: {web: {image: 'app:v1'}}, networks: {default: {external: true, name: edge}}}"));
    assertThat(end.getMessage()).contains("external network edge does not exist");
    assertThat(cluster.containers()).isEqualTo(before);

    cluster.commit(
        proposal ->
            NetworkChanges.create(
                proposal, cluster.context, NetworkSpec.newBuilder().setName("edge").build()));
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.containers())
        .singleElement()
        .matches(task -> task.assignment.containsAddresses("edge"));
  }

  @Test
  void limitsThatAnEngineWouldRefuseAreCaughtFirst() {
    assertThat(deploy("resources: {limits: {cpus: '64'}}").getMessage())
        .contains("3 nodes: it has less than the limit of 64 CPUs");
    assertThatThrownBy(() -> deploy("resources: {limits: {memory: 512}}"))
        .hasMessageContaining("write a unit");
  }

  private ChangeResponse rebalance() {
    return cluster.changeNodes(commands -> commands.rebalance(new Scheduler(cluster.random)));
  }

  private void label(String node, String name, String value) {
    cluster.changeNodes(
        commands ->
            commands.update(
                UpdateNodeRequest.newBuilder().setNode(node).putAddLabels(name, value).build()));
  }

  private ChangeResponse start(String tag, String settings) {
    return cluster.deploy(
        "shop", "services: {web: {image: 'app:%s', deploy: {%s}}}".formatted(tag, settings));
  }

  private Progress deploy(String settings) {
    return cluster.await(start("v1", settings));
  }

  private List<String> notes() {
    return cluster.ledger.events().stream()
        .filter(event -> event.getAction().equals("stop-first"))
        .map(Event::getMessage)
        .toList();
  }

  @Test
  void aSubpathIsMountedOnlyWhereTheEngineAndTheAgentKnowIt() {
    String file =
        "{services: {web: {image: app, volumes: [{type: volume, source: data, target: /a, volume: {subpath: a}}]}}, volumes: {data: {}}}";
    cluster.join(facts -> facts.setEngineVersion("25.0.5"));
    ChangeResponse change = cluster.deploy("shop", file);
    cluster.join(facts -> facts.setEngineVersion("28.1.1").setProtocol(1));
    assertThat(cluster.await(change).getMessage())
        .contains(
            "4 nodes: a volume's subpath needs Docker 26", "1 node: its agent must be upgraded");

    ModelNode fit = cluster.join(facts -> facts.setEngineVersion("26.1.5+dfsg1"));
    cluster.pass(Duration.ofSeconds(10));

    assertThat(cluster.places(WEB)).containsExactly(fit.id);
  }

  @Test
  void whatAnOldAgentWouldIgnoreIsRefusedWhileThereIsOne() {
    cluster.join(facts -> facts.setProtocol(1));
    String file =
        "{services: {a: {image: app}, web: {image: app, %s}}, volumes: {data: {}}, configs: {site: {content: x, template_driver: golang}}}";

    for (String keys :
        List.of(
            "network_mode: 'service:a'",
            "volumes_from: [a]",
            "configs: [site]",
            "volumes: [{type: volume, source: data, target: /a, volume: {subpath: a}}]"))
      assertThatThrownBy(() -> cluster.deploy("shop", file.formatted(keys)))
          .hasMessageContaining("upgrade these nodes first: node4");
  }
}
