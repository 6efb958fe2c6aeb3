package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.rules.VolumeDrivers;
import dev.muster.scheduler.plan.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Where slots with unnamed volumes go, and named volumes that are not what the file says. */
class VolumeStoriesTest {
  private static final String DB = "shop_db";

  private final ModelCluster world = new ModelCluster(1, 2);

  @Test
  void aSlotStaysWithItsUnnamedVolumesThroughUpdatesAndScaling() {
    deployUnnamed("v1", "replicas: 4");
    Map<Integer, String> places = places();
    world.join(facts -> {});

    deployUnnamed("v2", "replicas: 4");
    assertThat(places()).isEqualTo(places);
    assertThat(rebalance().getChangesList()).isEmpty();

    deployUnnamed("v2", "replicas: 1");
    deployUnnamed("v2", "replicas: 4");
    assertThat(places()).isEqualTo(places);

    done(world.await(world.change(changes -> changes.removeStack("shop"))));
    assertThat(world.view.all(RecordKind.DATA)).isEmpty();
    deployUnnamed("v3", "replicas: 4");
    assertThat(leftBehind()).isEmpty();
  }

  @Test
  void aJobRunsAgainWhereItsUnnamedVolumesAre() {
    world.setAvailability(world.nodes.get(0), AVAILABILITY_DRAIN);
    startUnnamed("v1", "mode: replicated-job");
    world.pass(Duration.ofSeconds(5));
    world.setAvailability(world.nodes.get(0), AVAILABILITY_ACTIVE);

    startUnnamed("v2", "mode: replicated-job");
    world.pass(Duration.ofSeconds(15));

    assertThat(places()).containsExactly(Map.entry(1, "node2"));
  }

  @Test
  void aSlotFailsOverWithoutItsUnnamedVolumesAndSaysWhereTheyStay() {
    deployUnnamed("v1", "");
    ModelNode home = world.nodeOf(DB);

    world.cutOff(home);
    world.pass(Duration.ofMinutes(1));
    world.reconnect(home);
    world.pass(Duration.ofMinutes(1));

    ModelNode refuge = world.nodeOf(DB);
    assertThat(refuge).isNotSameAs(home);
    assertThat(leftBehind())
        .singleElement()
        .asString()
        .contains("on " + refuge.id + " with new, empty", "stays on " + home.id + ": /data in ");

    deployUnnamed("v2", "");
    assertThat(world.nodeOf(DB)).isSameAs(refuge);

    done(world.await(world.setAvailability(refuge, AVAILABILITY_DRAIN)));
    assertThat(leftBehind()).hasSize(2).last().asString().contains("that it had there before");
  }

  @Test
  void disposableUnnamedVolumesHoldNoSlotBack() {
    deployUnnamed("v1", "replicas: 4, labels: [muster.data=disposable]");
    world.join(facts -> {});

    assertThat(rebalance().getChangesList()).isNotEmpty();
  }

  @Test
  void aStuckTaskIsSeenStoppedBeforeItsSuccessorGetsItsUnnamedVolumes() {
    startUnnamed("hang", "");
    world.pass(Duration.ofSeconds(5));
    ModelNode home = world.nodeOf(DB);
    home.hung = true;
    TaskView stuck = world.view.tasksOf(DB).get(0);
    world.edit(
        proposal ->
            proposal.put(
                RecordKind.TASK,
                stuck.record().toBuilder().setDesired(DESIRED_STATE_KILL).build()));

    world.pass(Duration.ofSeconds(10));
    assertThat(world.view.tasksOf(DB))
        .hasSize(2)
        .noneMatch(task -> task.desired() == DESIRED_STATE_RUN);

    home.hung = false;
    world.pass(Duration.ofSeconds(10));
    assertThat(world.places(DB)).containsExactly(home.id);
  }

  @Test
  void aVolumeWithOtherOptionsIsRefusedBeforeAnythingStops() {
    done(world.await(startNamed("data", "/a", "")));
    plant(world.nodeOf(DB), "shop_data", "/a");
    List<ModelTask> before = world.containers();

    assertThatThrownBy(() -> startNamed("data", "/b", ""))
        .hasMessageContainingAll(
            "shop_db: volume shop_data on " + world.nodeOf(DB).id + " has device=/a, not device=/b",
            "docker volume rm shop_data");

    world.pass(Duration.ofSeconds(10));
    assertThat(world.containers()).isEqualTo(before);
    done(world.await(startNamed("data", "/b", "replicas: 0")));
    done(world.await(startNamed("moved", "/b", "")));
  }

  @Test
  void aVolumeFromBeforeTheFirstDeployCountsOnlyOnNodesThatTheServiceMayUse() {
    plant(world.nodes.get(1), "shop_data", "/a");

    assertThatThrownBy(() -> startNamed("data", "/b", "mode: global"))
        .hasMessageContaining("on node2 has device=/a");
    done(
        world.await(
            startNamed(
                "data", "/b", "mode: global, placement: {constraints: [node.hostname==node1]}")));
  }

  @Test
  void theSameFileIsRefusedOnceItsVolumeIsKnownToDifferAndARestartStopsNothing() {
    done(world.await(startNamed("data", "/b", "")));
    plant(world.nodeOf(DB), "shop_data", "/a");
    List<ModelTask> before = world.containers();

    assertThatThrownBy(() -> startNamed("data", "/b", "")).hasMessageContaining("device=/a");

    assertThat(world.await(world.change(changes -> changes.restart(DB))).toString())
        .contains("has device=/a, not device=/b");
    assertThat(world.containers()).isEqualTo(before);
  }

  @Test
  void aRollbackToOptionsThatTheVolumeNoLongerHasIsRefused() {
    done(world.await(startNamed("data", "/a", "")));
    done(world.await(startNamed("data", "/b", "")));
    plant(world.nodeOf(DB), "shop_data", "/b");

    var request = RollbackServiceRequest.newBuilder().setService(DB).build();
    assertThatThrownBy(() -> world.change(changes -> changes.rollBack(request)))
        .hasMessageContaining("has device=/b, not device=/a");
  }

  @Test
  void aVolumeThatATemplateNamesIsCheckedForItsSlot() {
    String file =
        "{services: {db: {image: app, volumes: ['data:/data']}}, volumes: {data: {name:"
            + " 'db-{{.Task.Slot}}', driver_opts: {device: '%s/{{.Task.Slot}}'}}}}";
    done(world.await(world.deploy("shop", file.formatted("/a"))));
    plant(world.nodeOf(DB), "db-1", "/a/1");

    done(world.await(world.deploy("shop", file.formatted("/a"))));
    assertThatThrownBy(() -> world.deploy("shop", file.formatted("/b")))
        .hasMessageContaining("has device=/a/1, not device=/b/1");
  }

  @Test
  void anAgentOfTheLastReleaseIsNotJudgedByWhatItCannotReportNorGivenUnnamedVolumes() {
    ModelNode old = world.join(facts -> facts.clearProtocol());
    old.volumes.add("shop_data");
    world.report(old);
    String there = "placement: {constraints: [node.hostname==" + old.id + "]}";

    done(world.await(startNamed("data", "/a", there)));

    assertThat(world.await(startUnnamed("v1", there)).toString()).contains("must be upgraded");
  }

  private void plant(ModelNode node, String volume, String device) {
    node.volumes.add(volume);
    node.volumeDrivers.put(volume, VolumeDrivers.of("local", Map.of("device", device)));
    world.report(node);
  }

  private Map<Integer, String> places() {
    Map<Integer, String> places = new TreeMap<>();
    world.view.tasksOf(DB).stream()
        .filter(TaskView::wanted)
        .forEach(task -> places.put(task.slot(), task.nodeId()));
    return places;
  }

  private List<String> leftBehind() {
    return world.ledger.events().stream()
        .filter(event -> event.getAction().equals("volumes-left-behind"))
        .map(Event::getMessage)
        .toList();
  }

  private ChangeResponse rebalance() {
    return world.changeNodes(commands -> commands.rebalance(new Scheduler(world.random)));
  }

  private void deployUnnamed(String tag, String settings) {
    done(world.await(startUnnamed(tag, settings)));
  }

  private ChangeResponse startUnnamed(String tag, String settings) {
    return world.deploy(
        "shop",
        "{services: {db: {image: 'app:%s', volumes: [/data], deploy: {%s}}}}"
            .formatted(tag, settings));
  }

  private ChangeResponse startNamed(String volume, String device, String settings) {
    String file =
        "{services: {db: {image: app, volumes: ['%1$s:/data'], deploy: {%3$s}}},"
            + " volumes: {%1$s: {driver_opts: {device: %2$s}}}}";
    return world.deploy("shop", file.formatted(volume, device, settings));
  }
}
