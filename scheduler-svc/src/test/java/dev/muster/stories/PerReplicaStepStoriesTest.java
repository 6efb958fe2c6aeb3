package dev.muster.stories;

import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.model.status.CrashLoopStatus;
import dev.muster.model.view.TaskView;
import org.junit.jupiter.api.Test;

/** The steps of pre_start that run before each task. */
class PerReplicaStepStoriesTest extends PreStartFixture {
  @Test
  void aStepPerReplicaRunsBeforeEachTaskOnItsNode() {
    String steps =
        "pre_start: [{command: exit 0, per_replica: true}, {command: exit 0}, {command: exit 0, per_replica: true}]";
    done(await(deploy("v1", steps, "deploy: {replicas: 2}")));

    assertThat(steps())
        .extracting(TaskView::slot, run -> run.preStartStep().getIndex())
        .containsExactlyInAnyOrder(tuple(1, 0), tuple(1, 1), tuple(1, 2), tuple(2, 0), tuple(2, 2));
    assertThat(steps())
        .allMatch(
            run ->
                cluster
                    .view
                    .task(run.preStartStep().getReplicaId())
                    .orElseThrow()
                    .nodeId()
                    .equals(run.nodeId()));
    done(await(deploy("v1", steps, "deploy: {replicas: 30}")));
  }

  @Test
  void aReplicasOwnStepIsTriedAgainOnceTheRolloutIsOver() {
    String steps = "pre_start: [{command: work, per_replica: true}]";
    ChangeResponse first = deploy("v1", steps);
    pass();
    finishStep();
    done(await(first));
    ChangeResponse scaled = deploy("v1", steps, "deploy: {replicas: 2}");
    pass();

    runningStep().giveUp(cluster.now, "the database is down");

    assertThat(await(scaled).getOutcome()).isEqualTo(OUTCOME_FAILED);
    cluster.pass(MOMENT.multipliedBy(4));
    finishStep();
    assertThat(running()).containsExactly("app:v1", "app:v1");
  }

  @Test
  void aReplicaWhoseStepKeepsFailingOnOneNodeGoesToAnother() {
    scaleToASecondNode("");

    for (int failures = 0; failures < 3; failures++) {
      assertThat(cluster.places(WEB)).containsExactly("node1", "node2");
      failStepAndAwaitTheNextTry();
    }
    finishStep();

    assertThat(running()).containsExactly("app:v1", "app:v1");
    assertThat(cluster.places(WEB)).containsExactly("node1", "node1");
  }

  @Test
  void aReplicasStepIsTriedAgainOnlyAsOftenAsTheRestartPolicyAllows() {
    scaleToASecondNode("restart_policy: {max_attempts: 1}");

    failStepAndAwaitTheNextTry();
    failStepAndAwaitTheNextTry();

    assertThat(running()).containsExactly("app:v1");
    assertThat(status().crashLoopStatus(task -> true, cluster.now).level())
        .isEqualTo(CrashLoopStatus.Level.GIVEN_UP);
  }

  @Test
  void aStepThatKeepsFailingWithNowhereToGoIsACrashLoopWithABoundedHistory() {
    scaleToASecondNode("placement: {max_replicas_per_node: 1}");

    for (int failures = 0; failures < 14; failures++) failStepAndAwaitTheNextTry();
    runningStep().giveUp(cluster.now, "no such device");
    pass();

    assertThat(status().crashLoopStatus(task -> true, cluster.now).level())
        .isEqualTo(CrashLoopStatus.Level.CRASH_LOOP);
    assertThat(steps()).hasSize(10);
  }

  /** One replica runs, and the step of a second is under way. */
  private void scaleToASecondNode(String deployKey) {
    String keys = "pre_start: [{command: work, per_replica: true}], deploy: {replicas: %d, %s}";
    ChangeResponse first = deploy("v1", keys.formatted(1, deployKey));
    pass();
    finishStep();
    done(await(first));
    deploy("v1", keys.formatted(2, deployKey));
    pass();
  }

  private void failStepAndAwaitTheNextTry() {
    runningStep().giveUp(cluster.now, "no such device");
    cluster.pass(MOMENT.multipliedBy(4));
  }
}
