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

  private final ModelCluster world = new ModelCluster(1, 3);

  @Test
  void aTaskThatFitsNowhereCountsTheReasonsAndStartsOnceItFits() {
    label("node3", "ssd", "true");
    world.await(
        world.deploy(
            "hog",
            "services: {a: {image: app, deploy: {placement: {constraints: [node.labels.ssd==true]}, resources: {reservations: {memory: 3g}}}}}"));

    Progress end =
        deploy(
            "placement: {constraints: [node.labels.ssd==true]}, resources: {reservations: {memory: 1536m}}");
    assertThat(end.getMessage()).contains("2 nodes: node.labels.ssd==true; 1 node: 512 MiB short");

    world.change(changes -> changes.removeStack("hog"));
    world.pass(Duration.ofSeconds(10));
    assertThat(world.places(WEB)).containsExactly("node3");
  }

  @Test
  void preferencesSpreadOverALabelBeforeOverNodes() {
    Map.of("node1", "east", "node2", "east", "node3", "west")
        .forEach((node, zone) -> label(node, "zone", zone));

    done(deploy("replicas: 4, placement: {preferences: [{spread: node.labels.zone}]}"));

    assertThat(world.places(WEB)).containsExactly("node1", "node2", "node3", "node3");
  }

  @Test
  void maxReplicasPerNodeHoldsThroughAStartFirstUpdate() {
    String settings =
        "replicas: 3, placement: {max_replicas_per_node: 1}, update_config: {order: start-first}";
    done(deploy(settings));

    done(
        world.await(
            start("v2", settings), () -> assertThat(world.places(WEB)).doesNotHaveDuplicates()));

    assertThat(notes()).singleElement().asString().contains("max_replicas_per_node");
    assertThat(deploy(settings.replace("replicas: 3", "replicas: 4")).getMessage())
        .contains("3 nodes: max_replicas_per_node is 1");
  }

  @Test
  void startFirstFallsBackWhereThereIsNoRoomForTwo() {
    String settings =
        "replicas: 3, resources: {reservations: {memory: 3g}}, update_config: {order: start-first}";
    done(deploy(settings));

    done(world.await(start("v2", settings), () -> ModelInvariants.always(world)));

    assertThat(notes()).singleElement().asString().contains("2 GiB short");
  }

  @Test
  void anUpdateGoesThroughAFullAddressPool() {
    String file =
        "{services: {web: {image: 'app:%s', deploy: {replicas: 4, placement: {constraints: [node.id==node1]}, update_config: {order: start-first}}}}, networks: {default: {ipam: {config: [{subnet: 10.9.0.0/29}]}}}}";
    done(world.await(world.deploy("shop", file.formatted("v1"))));

    done(
        world.await(
            world.deploy("shop", file.formatted("v2")), () -> ModelInvariants.always(world)));

    assertThat(notes()).singleElement().asString().contains("an address");
  }

  @Test
  void hostPortsKeepReplicasApartThroughAnUpdate() {
    String file =
        "services: {web: {image: 'app:%s', ports: [{target: 80, published: 80, mode: host}], deploy: {replicas: 3}}}";
    done(world.await(world.deploy("shop", file.formatted("v1"))));

    done(
        world.await(
            world.deploy("shop", file.formatted("v2")), () -> ModelInvariants.always(world)));
  }

  @Test
  void aPlatformGoesByEitherOfItsNames() {
    world.join(facts -> facts.setPlatform("linux/arm64"));

    done(
        world.await(
            world.deploy(
                "shop",
                "services: {web: {image: app, platform: linux/aarch64, deploy: {replicas: 2}}}")));

    assertThat(world.places(WEB)).containsExactly("node4", "node4");
  }

  @Test
  void aNewConstraintMovesOnlyTheTasksThatBreakIt() {
    done(deploy("replicas: 3"));
    List<ModelTask> staying =
        Stream.of(0, 1).flatMap(at -> world.nodes.get(at).containers().stream()).toList();

    done(
        world.await(
            start("v1", "replicas: 3, placement: {constraints: [node.hostname!=node3]}"),
            () -> assertThat(world.containers()).hasSizeGreaterThanOrEqualTo(3)));

    assertThat(world.containers()).hasSize(3).containsAll(staying);
    assertThat(world.places(WEB)).doesNotContain("node3");
  }

  @Test
  void aGlobalServiceFollowsItsNodesAndCatchesUpOneThatWasAway() {
    done(deploy("mode: global"));
    ModelNode late = world.join(facts -> {});
    world.pass(Duration.ofSeconds(10));
    done(world.await(world.setAvailability(world.nodes.get(0), AVAILABILITY_DRAIN)));
    assertThat(world.places(WEB)).containsExactly("node2", "node3", "node4");

    world.cutOff(late);
    Progress end = world.await(start("v2", "mode: global"));
    done(end);
    assertThat(end.getServices(0).getActivity()).contains("node4 is silent");
    world.reconnect(late);
    world.pass(Duration.ofSeconds(20));

    assertThat(world.containers())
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
    Stream.of(1, 2).forEach(at -> world.setAvailability(world.nodes.get(at), AVAILABILITY_PAUSE));
    done(deploy("replicas: 3, update_config: {order: stop-first}"));
    world.setAvailability(world.nodes.get(1), AVAILABILITY_ACTIVE);

    done(
        world.await(
            world.setAvailability(world.nodes.get(0), AVAILABILITY_DRAIN),
            () -> assertThat(world.containers()).hasSizeBetween(2, 3)));

    assertThat(world.places(WEB)).containsOnly("node2");
  }

  @Test
  void aRebalanceMovesTheFewestTasksAndThenNone() {
    done(deploy("replicas: 8"));
    world.join(facts -> {});

    ChangeResponse moves = rebalance();
    done(world.await(moves));

    assertThat(moves.getChanges(0).getDetailsList())
        .hasSize(2)
        .allMatch(move -> move.endsWith("-> node4"));
    assertThat(world.nodes).allMatch(node -> node.containers().size() == 2);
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
        .allMatch(task -> task.order.getAddressesCount() == 0);
  }

  @Test
  void aRolloutUsesTheRoomThatItsEarlierSlotsLeave() {
    Stream.of(1, 2).forEach(at -> world.setAvailability(world.nodes.get(at), AVAILABILITY_PAUSE));
    done(deploy("replicas: 2, resources: {reservations: {memory: 2g}}"));
    world.setAvailability(world.nodes.get(1), AVAILABILITY_ACTIVE);

    done(
        world.await(
            start("v1", "replicas: 2, resources: {reservations: {memory: 3g}}"),
            () -> ModelInvariants.always(world)));

    assertThat(world.places(WEB)).containsExactly("node1", "node2");
  }

  @Test
  void aHostPortPassesToTheServiceThatItsHolderNowDependsOn() {
    String held =
        "image: app, ports: [{target: 80, published: 80, mode: host}], deploy: {placement: {constraints: [node.id==node1]}}";
    done(world.await(world.deploy("shop", "services: {web: {" + held + "}}")));

    done(
        world.await(
            world.deploy(
                "shop",
                "services: {web: {image: app, depends_on: [proxy]}, proxy: {" + held + "}}")));
  }

  @Test
  void aFixedAddressPassesToARenamedService() {
    String file =
        "{services: {%s: {image: app, networks: {default: {ipv4_address: 10.9.0.9}}}}, networks: {default: {ipam: {config: [{subnet: 10.9.0.0/24}]}}}}";
    done(world.await(world.deploy("shop", file.formatted("old"))));

    done(
        world.await(
            world.deploy(
                ModelCluster.request("shop", file.formatted("web")).setPrune(true).build(),
                Map.of())));

    assertThat(new ClusterQueries(world.view).inspect(WEB).getService().getAddressesMap())
        .containsValue("10.9.0.9");
  }

  @Test
  void aNodeGivesItsAddressBackWithItsLastTask() {
    done(deploy("replicas: 3"));

    done(deploy("replicas: 2"));
    world.tick();

    assertThat(world.view.find(RecordKind.NETWORK, "shop_default").orElseThrow().getGatewaysMap())
        .containsOnlyKeys("node1", "node2");
  }

  @Test
  void thePortsOfTheNetworksThemselvesCannotBePublished() {
    assertThatThrownBy(
            () -> world.deploy("shop", "services: {web: {image: app, ports: ['7353:53']}}"))
        .hasMessageContaining("Muster's own networks");
  }

  @Test
  void aMistypedExternalNetworkStopsNothingAndMendsWhenItIsMade() {
    done(deploy(""));
    List<ModelTask> before = world.containers();

    Progress end =
        world.await(
            world.deploy(
                "shop",
                "{services: {web: {image: 'app:v1'}}, networks: {default: {external: true, name: edge}}}"));
    assertThat(end.getMessage()).contains("external network edge does not exist");
    assertThat(world.containers()).isEqualTo(before);

    world.commit(
        proposal ->
            NetworkChanges.create(
                proposal, world.provisions, NetworkSpec.newBuilder().setName("edge").build()));
    world.pass(Duration.ofSeconds(10));
    assertThat(world.containers())
        .singleElement()
        .matches(task -> task.order.containsAddresses("edge"));
  }

  @Test
  void limitsThatAnEngineWouldRefuseAreCaughtFirst() {
    assertThat(deploy("resources: {limits: {cpus: '64'}}").getMessage())
        .contains("3 nodes: it has less than the limit of 64 CPUs");
    assertThatThrownBy(() -> deploy("resources: {limits: {memory: 512}}"))
        .hasMessageContaining("write a unit");
  }

  private ChangeResponse rebalance() {
    return world.changeNodes(commands -> commands.rebalance(new Scheduler(world.random)));
  }

  private void label(String node, String name, String value) {
    world.changeNodes(
        commands ->
            commands.update(
                UpdateNodeRequest.newBuilder().setNode(node).putAddLabels(name, value).build()));
  }

  private ChangeResponse start(String tag, String settings) {
    return world.deploy(
        "shop", "services: {web: {image: 'app:%s', deploy: {%s}}}".formatted(tag, settings));
  }

  private Progress deploy(String settings) {
    return world.await(start("v1", settings));
  }

  private List<String> notes() {
    return world.ledger.events().stream()
        .filter(event -> event.getAction().equals("stop-first"))
        .map(Event::getMessage)
        .toList();
  }
}
