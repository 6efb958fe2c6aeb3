package dev.muster.stories;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.Outcome.OUTCOME_CANARY;
import static dev.muster.api.v1.RunState.RUN_STATE_REPLACED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.run.Runs;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** When the steps of pre_start run, and what serves meanwhile. */
class PreStartStoriesTest extends PreStartFixture {
  @Test
  void stepsRunInOrderBeforeAnyReplicaAndOnlyOnce() {
    String steps = "pre_start: [{command: work}, {command: work too, image: 'tool:1'}]";
    ChangeResponse first = deploy("v1", steps, THREE);
    assertThat(first.getChanges(0).getDetailsList())
        .containsExactly("pre_start: runs 2 steps first");

    pass();
    assertThat(running()).containsExactly("app:v1 work");
    assertThat(status().condition(cluster.now).message())
        .startsWith("running pre_start[0] in shop_web.1.");
    finishStep();
    assertThat(running()).containsExactly("tool:1 work too");
    finishStep();
    done(await(first));

    assertThat(deploy("v1", steps, THREE).getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    done(await(deploy("v1", steps, "deploy: {replicas: 0}")));
    done(await(deploy("v1", steps, "deploy: {replicas: 4}")));
    done(await(cluster.commit(proposal -> StopAndStart.stop(proposal, List.of(service())))));
    done(await(cluster.commit(proposal -> StopAndStart.start(proposal, List.of(service())))));
    restart();
    cluster.pass(MOMENT.multipliedBy(6));
    assertThat(running()).containsExactly("app:v1", "app:v1", "app:v1", "app:v1");
    assertThat(steps()).hasSize(2);

    done(await(cluster.change(changes -> changes.removeStack("shop"))));
    pass();
    ModelInvariants.nothingLeft(cluster);
  }

  @Test
  void oldReplicasServeWhileAMigrationRuns() {
    done(await(deploy("v1", THREE)));

    ChangeResponse update = deploy("v2", WORKS, THREE);
    pass();
    assertThat(running()).containsExactly("app:v1", "app:v1", "app:v1", "app:v2 work");
    finishStep();

    done(await(update));
    assertThat(running()).containsExactly("app:v2", "app:v2", "app:v2");
  }

  @Test
  void aWaitOutlastsALongMigration() {
    ChangeResponse first = deploy("v1", WORKS);
    Instant end = cluster.now.plus(Duration.ofMinutes(15));

    done(
        cluster.await(
            first,
            () -> {
              if (cluster.now.equals(end)) runningStep().complete(end);
            }));
  }

  @Test
  void aNewDeployStopsAStepAndWaitsUntilItHasGone() {
    done(await(deploy("v1")));
    deploy("v2", WORKS);
    pass();
    ModelTask hanging = runningStep();

    ChangeResponse next = deploy("v3", SUCCEEDS);

    done(
        cluster.await(
            next,
            () ->
                assertThat(cluster.containers())
                    .filteredOn(task -> task.template.getRun())
                    .hasSizeLessThan(2)));
    assertThat(Runs.state(cluster.view.task(hanging.assignment.getId()).orElseThrow()))
        .isEqualTo(RUN_STATE_REPLACED);
  }

  @Test
  void aCanaryRunsTheStepsAndItsPromotionDoesNot() {
    String canary = "deploy: {replicas: %d, labels: {muster.canary: 1}}";
    done(await(deploy("v1", SUCCEEDS, canary.formatted(2))));

    assertThat(await(deploy("v2", SUCCEEDS, canary.formatted(3))).getOutcome())
        .isEqualTo(OUTCOME_CANARY);
    pass();
    assertThat(running()).containsExactly("app:v1", "app:v1", "app:v2");
    done(await(deploy("v2", SUCCEEDS, THREE)));
    assertThat(steps()).hasSize(2);
  }
}
