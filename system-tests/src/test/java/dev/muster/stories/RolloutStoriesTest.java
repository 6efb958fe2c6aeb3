package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.TaskState;
import dev.muster.model.query.ClusterQueries;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class RolloutStoriesTest {
  private static final String WEB = "shop_web";

  private final ModelCluster world = new ModelCluster(1, 1);

  @Test
  void aTaskDrainsForTraefikOnceItHasASibling() {
    String file =
        "services: {web: {image: 'app:v1', deploy: {labels: [traefik.enable=true], replicas: %d}}}";
    done(world.await(world.deploy("shop", file.formatted(1))));

    ChangeResponse scaled = world.deploy("shop", file.formatted(2));
    world.nodes.forEach(world::assign);
    done(world.await(scaled));

    assertThat(world.containers())
        .hasSize(2)
        .allMatch(task -> task.template.getMinDrain().getSeconds() > 0);
  }

  @Test
  void anOnlyTaskDrainsForTraefikWhenItMovesAndNotWhenItIsStoppedFirst() {
    String file = "services: {web: {image: 'app:%s', deploy: {labels: [traefik.enable=true]}}}";
    done(world.await(world.deploy("shop", file.formatted("v1"))));
    ModelTask replaced = world.containers().get(0);
    done(world.await(world.deploy("shop", file.formatted("v2"))));
    assertThat(replaced.template.getMinDrain().getSeconds()).isZero();

    ModelTask moved = world.containers().get(0);
    world.join(facts -> {});
    world.setAvailability(world.nodes.get(0), AVAILABILITY_DRAIN);
    for (int tick = 0;
        tick < 100 && moved.status.getState() == TaskState.TASK_STATE_RUNNING;
        tick++) world.tick();

    assertThat(moved.status.getState()).isEqualTo(TaskState.TASK_STATE_STOPPING);
    assertThat(moved.template.getMinDrain().getSeconds()).isPositive();
  }

  @Test
  void stopFirstNeverExceedsTheReplicasAndLosesOneAtATime() {
    deploy("v1", "");
    done(world.await(start("v2", ""), () -> assertThat(world.containers()).hasSizeBetween(2, 3)));
    assertThat(images()).containsExactly("app:v2", "app:v2", "app:v2");
  }

  @Test
  void startFirstNeverFallsBelowTheReplicas() {
    deploy("v1", "");
    done(
        world.await(
            start("v2", "order: start-first"), () -> assertThat(running()).isBetween(3L, 4L)));
  }

  @Test
  void anImageThatCannotBePulledStopsNoOldTask() {
    deploy("v1", "");
    Progress end = world.await(start("missing", ""), () -> assertThat(running()).isEqualTo(3));
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("app:missing", "manifest unknown");
  }

  @Test
  void theFirstBatchOutlastsTheMonitorPeriodBeforeTheNextBegins() {
    deploy("v1", "");
    ChangeResponse update = start("v2", "monitor: 1m");
    world.pass(Duration.ofSeconds(55));
    assertThat(images()).containsExactly("app:v1", "app:v1", "app:v2");
    done(world.await(update));
  }

  @Test
  void aCrashingRevisionPausesAfterOneSlot() {
    deploy("v1", "");
    Progress end = world.await(start("crash", ""));
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("exited with code 3", "paused");
    world.pass(Duration.ofMinutes(1));
    assertThat(images()).filteredOn("app:v1"::equals).hasSize(2);
    assertThat(new ClusterQueries(world.view).services("").getServices(0).getReason())
        .contains("rollout paused");
  }

  @Test
  void aRollbackThatSucceedsStillFailsTheDeploy() {
    deploy("v1", "");
    Progress end = world.await(start("crash", "failure_action: rollback"));
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("exited with code 3", "rolled back to revision 1");
    assertThat(images()).containsExactly("app:v1", "app:v1", "app:v1");
  }

  @Test
  void failuresThatThePolicyToleratesStillFailTheDeploy() {
    deploy("v1", "");
    assertThat(world.await(start("crash", "failure_action: continue")).getOutcome())
        .isEqualTo(OUTCOME_FAILED);
    assertThat(images()).doesNotContain("app:v1");
  }

  @Test
  void aSecondDeploySupersedesTheFirst() {
    deploy("v1", "");
    ChangeResponse first = start("v2", "");
    world.pass(Duration.ofSeconds(5));
    ChangeResponse second = start("v3", "");
    assertThat(world.await(first).getMessage()).contains("superseded by revision 3");
    done(world.await(second));
    assertThat(images()).containsOnly("app:v3");
  }

  @Test
  void rollbackSkipsScalingRestartsAndRevisionsThatFailed() {
    deploy("v1", "");
    deploy("v2", "");
    world.await(start("crash", "failure_action: rollback"));
    done(
        world.await(
            world.change(
                changes ->
                    changes.scale(
                        ScaleServiceRequest.newBuilder().setService(WEB).setReplicas(2).build()))));
    done(world.await(world.change(changes -> changes.restart(WEB))));
    done(
        world.await(
            world.change(
                changes ->
                    changes.rollBack(
                        RollbackServiceRequest.newBuilder().setService(WEB).build()))));
    assertThat(images()).containsExactly("app:v1", "app:v1");
  }

  @Test
  void aRestartIsNoReasonForTheNextDeployToChangeAnything() {
    deploy("v1", "");
    List<ModelTask> before = world.containers();
    done(world.await(world.change(changes -> changes.restart(WEB))));
    assertThat(world.containers()).hasSize(3).doesNotContainAnyElementsOf(before);
    long index = world.view.index();
    assertThat(start("v1", "").getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(world.view.index()).isEqualTo(index);
  }

  @Test
  void updateSettingsRestartNothing() {
    deploy("v1", "");
    List<ModelTask> before = world.containers();
    ChangeResponse change = start("v1", "parallelism: 2");
    done(world.await(change));
    assertThat(change.getChanges(0).getDetailsList())
        .containsExactly("update_config.parallelism: 1 -> 2");
    assertThat(world.containers()).isEqualTo(before);
  }

  @Test
  void aSchedulerThatCrashesAtEveryStepFinishesTheRollout() {
    deploy("v1", "");
    done(world.await(start("v2", ""), world.scheduler::crash));
    assertThat(images()).containsExactly("app:v2", "app:v2", "app:v2");
  }

  @Test
  void aChangeThatKeepsTheFailingContainersDoesNotLetThemSpread() {
    deploy("v1", "");
    world.await(start("crash", ""));

    Progress end =
        world.await(
            start("crash", "failure_action: rollback"),
            () -> assertThat(images()).filteredOn("app:v1"::equals).hasSizeGreaterThanOrEqualTo(2));

    assertThat(end.getMessage()).contains("rolled back to revision 1");
  }

  @Test
  void anUpdatedJobThatKeepsFailingLateEndsTheDeploy() {
    String file = "services: {job: {image: 'app:%s', deploy: {mode: replicated-job}}}";
    world.deploy("shop", file.formatted("v1"));
    world.pass(Duration.ofSeconds(10));

    Progress end =
        world.await(
            world.deploy("shop", file.formatted("v2")),
            () ->
                world.containers().stream()
                    .filter(
                        task ->
                            task.template.getTask().getImage().equals("app:v2")
                                && world.now.isAfter(
                                    ProtoTimes.instant(task.status.getSince()).plusSeconds(20)))
                    .forEach(task -> task.crash(world.now)));

    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
  }

  private ChangeResponse start(String tag, String policy) {
    return world.deploy(
        "shop",
        "services: {web: {image: 'app:%s', deploy: {replicas: 3, update_config: {%s}}}}"
            .formatted(tag, policy));
  }

  private void deploy(String tag, String policy) {
    done(world.await(start(tag, policy)));
  }

  private List<String> images() {
    return world.containers().stream()
        .map(task -> task.template.getTask().getImage())
        .sorted()
        .toList();
  }

  private long running() {
    return world.containers().stream()
        .filter(task -> task.status.getState() == TaskState.TASK_STATE_RUNNING)
        .count();
  }
}
