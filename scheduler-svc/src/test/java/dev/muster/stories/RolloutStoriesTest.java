package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.TaskState;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.model.status.LastChangeStatus.Phase;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class RolloutStoriesTest {
  private static final String WEB = "shop_web";

  private final ModelCluster cluster = new ModelCluster(1, 1);

  @Test
  void aTaskDrainsForTraefikOnceItHasASibling() {
    String file =
        "services: {web: {image: 'app:v1', deploy: {labels: [traefik.enable=true], replicas: %d}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted(1))));

    ChangeResponse scaled = cluster.deploy("shop", file.formatted(2));
    cluster.nodes.forEach(cluster::assign);
    done(cluster.await(scaled));

    assertThat(cluster.containers())
        .hasSize(2)
        .allMatch(task -> task.template.getMinDrain().getSeconds() > 0);
  }

  @Test
  void anOnlyTaskDrainsForTraefikWhenItMovesAndNotWhenItIsStoppedFirst() {
    String file = "services: {web: {image: 'app:%s', deploy: {labels: [traefik.enable=true]}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1"))));
    ModelTask replaced = cluster.containers().get(0);
    done(cluster.await(cluster.deploy("shop", file.formatted("v2"))));
    assertThat(replaced.template.getMinDrain().getSeconds()).isZero();

    ModelTask moved = cluster.containers().get(0);
    cluster.join(facts -> {});
    cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_DRAIN);
    for (int tick = 0;
        tick < 100 && moved.status.getState() == TaskState.TASK_STATE_RUNNING;
        tick++) cluster.tick();

    assertThat(moved.status.getState()).isEqualTo(TaskState.TASK_STATE_STOPPING);
    assertThat(moved.template.getMinDrain().getSeconds()).isPositive();
  }

  @Test
  void forAClientThatPollsALongRolloutTimesOutFromItsLastProgress() {
    String file =
        "services: {web: {image: 'app:%s', deploy: {replicas: 3, update_config: {delay: 6m}}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1"))));
    cluster.deploy("shop", file.formatted("v2"));
    cluster.pass(Duration.ofMinutes(11));
    Supplier<Phase> phase =
        () ->
            LastChangeStatus.of(cluster.view, cluster.view.service(WEB).orElseThrow(), cluster.now)
                .phase();

    // The replicas must move, and the only other node is not ready yet.
    cluster.join(facts -> {}).engineProblem = Optional.of(Problem.getDefaultInstance());
    cluster.pass(Duration.ofSeconds(1));
    cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_DRAIN);
    cluster.pass(Duration.ofMinutes(1));
    assertThat(phase.get()).isEqualTo(Phase.WORKING);

    cluster.pass(Duration.ofMinutes(10));
    assertThat(phase.get()).isEqualTo(Phase.FAILED);
  }

  @Test
  void stopFirstNeverExceedsTheReplicasAndLosesOneAtATime() {
    deploy("v1", "");
    done(
        cluster.await(
            start("v2", ""), () -> assertThat(cluster.containers()).hasSizeBetween(2, 3)));
    assertThat(images()).containsExactly("app:v2", "app:v2", "app:v2");
  }

  @Test
  void startFirstNeverFallsBelowTheReplicas() {
    deploy("v1", "");
    done(
        cluster.await(
            start("v2", "order: start-first"), () -> assertThat(running()).isBetween(3L, 4L)));
  }

  @Test
  void anImageThatCannotBePulledStopsNoOldTask() {
    deploy("v1", "");
    Progress end = cluster.await(start("missing", ""), () -> assertThat(running()).isEqualTo(3));
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("app:missing", "manifest unknown");
  }

  @Test
  void theFirstBatchOutlastsTheMonitorPeriodBeforeTheNextBegins() {
    deploy("v1", "");
    ChangeResponse update = start("v2", "monitor: 1m");
    cluster.pass(Duration.ofSeconds(55));
    assertThat(images()).containsExactly("app:v1", "app:v1", "app:v2");
    done(cluster.await(update));
  }

  @Test
  void aCrashingRevisionPausesAfterOneSlot() {
    deploy("v1", "");
    Progress end = cluster.await(start("crash", ""));
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("exited with code 3", "paused");
    cluster.pass(Duration.ofMinutes(1));
    assertThat(images()).filteredOn("app:v1"::equals).hasSize(2);
    assertThat(new ClusterQueries(cluster.view).services("").getServices(0).getReason())
        .contains("rollout paused");
  }

  @Test
  void aRollbackThatSucceedsStillFailsTheDeploy() {
    deploy("v1", "");
    Progress end = cluster.await(start("crash", "failure_action: rollback"));
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("exited with code 3", "rolled back to revision 1");
    assertThat(images()).containsExactly("app:v1", "app:v1", "app:v1");
  }

  @Test
  void failuresThatThePolicyToleratesStillFailTheDeploy() {
    deploy("v1", "");
    assertThat(cluster.await(start("crash", "failure_action: continue")).getOutcome())
        .isEqualTo(OUTCOME_FAILED);
    assertThat(images()).doesNotContain("app:v1");
  }

  @Test
  void aSecondDeploySupersedesTheFirst() {
    deploy("v1", "");
    ChangeResponse first = start("v2", "");
    cluster.pass(Duration.ofSeconds(5));
    ChangeResponse second = start("v3", "");
    assertThat(cluster.await(first).getMessage()).contains("superseded by revision 3");
    done(cluster.await(second));
    assertThat(images()).containsOnly("app:v3");
  }

  @Test
  void rollbackSkipsScalingRestartsAndRevisionsThatFailed() {
    deploy("v1", "");
    deploy("v2", "");
    cluster.await(start("crash", "failure_action: rollback"));
    done(
        cluster.await(
            cluster.change(
                changes ->
                    changes.scale(
                        ScaleServiceRequest.newBuilder().setService(WEB).setReplicas(2).build()))));
    done(cluster.await(cluster.change(changes -> changes.restart(WEB))));
    done(
        cluster.await(
            cluster.change(
                changes ->
                    changes.rollBack(
                        RollbackServiceRequest.newBuilder().setService(WEB).build()))));
    assertThat(images()).containsExactly("app:v1", "app:v1");
  }

  @Test
  void aRestartIsNoReasonForTheNextDeployToChangeAnything() {
    deploy("v1", "");
    List<ModelTask> before = cluster.containers();
    done(cluster.await(cluster.change(changes -> changes.restart(WEB))));
    assertThat(cluster.containers()).hasSize(3).doesNotContainAnyElementsOf(before);
    long index = cluster.view.index();
    assertThat(start("v1", "").getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    assertThat(cluster.view.index()).isEqualTo(index);
  }

  @Test
  void updateSettingsRestartNothing() {
    deploy("v1", "");
    List<ModelTask> before = cluster.containers();
    ChangeResponse change = start("v1", "parallelism: 2");
    done(cluster.await(change));
    assertThat(change.getChanges(0).getDetailsList())
        .containsExactly("update_config.parallelism: 1 -> 2");
    assertThat(cluster.containers()).isEqualTo(before);
  }

  @Test
  void aSchedulerThatCrashesAtEveryStepFinishesTheRollout() {
    deploy("v1", "");
    done(cluster.await(start("v2", ""), cluster.scheduler::crash));
    assertThat(images()).containsExactly("app:v2", "app:v2", "app:v2");
  }

  @Test
  void aChangeThatKeepsTheFailingContainersDoesNotLetThemSpread() {
    deploy("v1", "");
    cluster.await(start("crash", ""));

    Progress end =
        cluster.await(
            start("crash", "failure_action: rollback"),
            () -> assertThat(images()).filteredOn("app:v1"::equals).hasSizeGreaterThanOrEqualTo(2));

    assertThat(end.getMessage()).contains("rolled back to revision 1");
  }

  @Test
  void anUpdatedJobThatKeepsFailingLateEndsTheDeploy() {
    String file = "services: {job: {image: 'app:%s', deploy: {mode: replicated-job}}}";
    cluster.deploy("shop", file.formatted("v1"));
    cluster.pass(Duration.ofSeconds(10));

    Progress end =
        cluster.await(
            cluster.deploy("shop", file.formatted("v2")),
            () ->
                cluster.containers().stream()
                    .filter(
                        task ->
                            task.template.getTask().getImage().equals("app:v2")
                                && cluster.now.isAfter(
                                    ProtoTimes.instant(task.status.getSince()).plusSeconds(20)))
                    .forEach(task -> task.crash(cluster.now)));

    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
  }

  private ChangeResponse start(String tag, String policy) {
    return cluster.deploy(
        "shop",
        "services: {web: {image: 'app:%s', deploy: {replicas: 3, update_config: {%s}}}}"
            .formatted(tag, policy));
  }

  private void deploy(String tag, String policy) {
    done(cluster.await(start(tag, policy)));
  }

  private List<String> images() {
    return cluster.containers().stream()
        .map(task -> task.template.getTask().getImage())
        .sorted()
        .toList();
  }

  private long running() {
    return cluster.containers().stream()
        .filter(task -> task.status.getState() == TaskState.TASK_STATE_RUNNING)
        .count();
  }
}
