package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.model.command.NetworkSettingsChanges;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.rules.VolumeDriverComparison;
import dev.muster.scheduler.plan.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Where slots with unnamed volumes go, and named volumes that are not what the file says. */
class VolumeStoriesTest {
  private static final String DB = "shop_db";

  private final ModelCluster cluster = new ModelCluster(1, 2);

  @Test
  void aSlotStaysWithItsUnnamedVolumesThroughUpdatesAndScaling() {
    deployUnnamed("v1", "replicas: 4");
    Map<Integer, String> places = places();
    cluster.join(facts -> {});

    deployUnnamed("v2", "replicas: 4");
    assertThat(places()).isEqualTo(places);
    assertThat(rebalance().getChangesList()).isEmpty();

    deployUnnamed("v2", "replicas: 1");
    deployUnnamed("v2", "replicas: 4");
    assertThat(places()).isEqualTo(places);

    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));
    assertThat(cluster.view.all(RecordKind.DATA)).isEmpty();
    deployUnnamed("v3", "replicas: 4");
    assertThat(leftBehind()).isEmpty();
  }

  @Test
  void aJobRunsAgainWhereItsUnnamedVolumesAre() {
    cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_DRAIN);
    startUnnamed("v1", "mode: replicated-job");
    cluster.pass(Duration.ofSeconds(5));
    cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_ACTIVE);

    startUnnamed("v2", "mode: replicated-job");
    cluster.pass(Duration.ofSeconds(15));

    assertThat(places()).containsExactly(Map.entry(1, "node2"));
  }

  @Test
  void aSlotFailsOverWithoutItsUnnamedVolumesAndSaysWhereTheyStay() {
    deployUnnamed("v1", "");
    ModelNode home = cluster.nodeOf(DB);

    cluster.cutOff(home);
    cluster.pass(Duration.ofMinutes(1));
    cluster.reconnect(home);
    cluster.pass(Duration.ofMinutes(1));

    ModelNode refuge = cluster.nodeOf(DB);
    assertThat(refuge).isNotSameAs(home);
    assertThat(leftBehind())
        .singleElement()
        .asString()
        .contains("on " + refuge.id + " with new, empty", "stays on " + home.id + ": /data in ");

    deployUnnamed("v2", "");
    assertThat(cluster.nodeOf(DB)).isSameAs(refuge);

    done(cluster.await(cluster.setAvailability(refuge, AVAILABILITY_DRAIN)));
    assertThat(leftBehind()).hasSize(2).last().asString().contains("that it had there before");
  }

  @Test
  void disposableUnnamedVolumesHoldNoSlotBack() {
    deployUnnamed("v1", "replicas: 4, labels: [muster.data=disposable]");
    cluster.join(facts -> {});

    assertThat(rebalance().getChangesList()).isNotEmpty();
  }

  @Test
  void aStuckTaskIsSeenStoppedBeforeItsSuccessorGetsItsUnnamedVolumes() {
    startUnnamed("hang", "");
    cluster.pass(Duration.ofSeconds(5));
    ModelNode home = cluster.nodeOf(DB);
    home.hung = true;
    TaskView stuck = cluster.view.tasksOf(DB).get(0);
    cluster.edit(
        proposal ->
            proposal.put(
                RecordKind.TASK,
                stuck.record().toBuilder().setDesired(DESIRED_STATE_KILL).build()));

    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.view.tasksOf(DB))
        .hasSize(2)
        .noneMatch(task -> task.desired() == DESIRED_STATE_RUN);

    home.hung = false;
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.places(DB)).containsExactly(home.id);
  }

  @Test
  void aVolumeWithOtherOptionsIsRefusedBeforeAnythingStops() {
    done(cluster.await(startNamed("data", "/a", "")));
    plant(cluster.nodeOf(DB), "shop_data", "/a");
    List<ModelTask> before = cluster.containers();

    assertThatThrownBy(() -> startNamed("data", "/b", ""))
        .hasMessageContainingAll(
            "shop_db: volume shop_data on "
                + cluster.nodeOf(DB).id
                + " has device=/a, not device=/b",
            "docker volume rm shop_data");

    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.containers()).isEqualTo(before);
    done(cluster.await(startNamed("data", "/b", "replicas: 0")));
    done(cluster.await(startNamed("moved", "/b", "")));
  }

  @Test
  void aVolumeFromBeforeTheFirstDeployCountsOnlyOnNodesThatTheServiceMayUse() {
    plant(cluster.nodes.get(1), "shop_data", "/a");

    assertThatThrownBy(() -> startNamed("data", "/b", "mode: global"))
        .hasMessageContaining("on node2 has device=/a");
    done(
        cluster.await(
            startNamed(
                "data", "/b", "mode: global, placement: {constraints: [node.hostname==node1]}")));
  }

  @Test
  void theSameFileIsRefusedOnceItsVolumeIsKnownToDifferAndARestartStopsNothing() {
    done(cluster.await(startNamed("data", "/b", "")));
    plant(cluster.nodeOf(DB), "shop_data", "/a");
    List<ModelTask> before = cluster.containers();

    assertThatThrownBy(() -> startNamed("data", "/b", "")).hasMessageContaining("device=/a");

    assertThat(cluster.await(cluster.change(changes -> changes.restart(DB))).toString())
        .contains("has device=/a, not device=/b");
    assertThat(cluster.containers()).isEqualTo(before);
  }

  @Test
  void aRollbackToOptionsThatTheVolumeNoLongerHasIsRefused() {
    done(cluster.await(startNamed("data", "/a", "")));
    done(cluster.await(startNamed("data", "/b", "")));
    plant(cluster.nodeOf(DB), "shop_data", "/b");

    var request = RollbackServiceRequest.newBuilder().setService(DB).build();
    assertThatThrownBy(() -> cluster.change(changes -> changes.rollBack(request)))
        .hasMessageContaining("has device=/b, not device=/a");
  }

  @Test
  void aVolumeThatATemplateNamesIsCheckedForItsSlot() {
    String file =
        "{services: {db: {image: app, volumes: ['data:/data']}}, volumes: {data: {name:"
            + " 'db-{{.Task.Slot}}', driver_opts: {device: '%s/{{.Task.Slot}}'}}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("/a"))));
    plant(cluster.nodeOf(DB), "db-1", "/a/1");

    done(cluster.await(cluster.deploy("shop", file.formatted("/a"))));
    assertThatThrownBy(() -> cluster.deploy("shop", file.formatted("/b")))
        .hasMessageContaining("has device=/a/1, not device=/b/1");
  }

  @Test
  void anAgentOfTheLastReleaseIsNotJudgedByWhatItCannotReportNorGivenUnnamedVolumes() {
    NetworkSettings plain = NetworkSettings.newBuilder().setEncryption(ENCRYPTION_OFF).build();
    cluster.edit(proposal -> NetworkSettingsChanges.update(proposal, plain));
    ModelNode old = cluster.join(facts -> facts.clearProtocol());
    old.volumes.add("shop_data");
    cluster.report(old);
    String there = "placement: {constraints: [node.hostname==" + old.id + "]}";

    done(cluster.await(startNamed("data", "/a", there)));

    assertThat(cluster.await(startUnnamed("v1", there)).toString()).contains("must be upgraded");
  }

  private void plant(ModelNode node, String volume, String device) {
    node.volumes.add(volume);
    node.volumeDrivers.put(volume, VolumeDriverComparison.of("local", Map.of("device", device)));
    cluster.report(node);
  }

  private Map<Integer, String> places() {
    Map<Integer, String> places = new TreeMap<>();
    cluster.view.tasksOf(DB).stream()
        .filter(TaskView::wanted)
        .forEach(task -> places.put(task.slot(), task.nodeId()));
    return places;
  }

  private List<String> leftBehind() {
    return cluster.ledger.events().stream()
        .filter(event -> event.getAction().equals("volumes-left-behind"))
        .map(Event::getMessage)
        .toList();
  }

  private ChangeResponse rebalance() {
    return cluster.changeNodes(commands -> commands.rebalance(new Scheduler(cluster.random)));
  }

  private void deployUnnamed(String tag, String settings) {
    done(cluster.await(startUnnamed(tag, settings)));
  }

  private ChangeResponse startUnnamed(String tag, String settings) {
    return cluster.deploy(
        "shop",
        "{services: {db: {image: 'app:%s', volumes: [/data], deploy: {%s}}}}"
            .formatted(tag, settings));
  }

  private ChangeResponse startNamed(String volume, String device, String settings) {
    String file =
        "{services: {db: {image: app, volumes: ['%1$s:/data'], deploy: {%3$s}}},"
            + " volumes: {%1$s: {driver_opts: {device: %2$s}}}}";
    return cluster.deploy("shop", file.formatted(volume, device, settings));
  }
}
