package dev.muster.stories;

import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.restore.RestoreReconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What follows when a step fails or is cut short. */
class HookFailureStoriesTest extends PreStartFixture {
  private static final String FAILS = "pre_start: [{command: exit 1}]";

  @ParameterizedTest
  @ValueSource(strings = {"command: exit 1", "command: work", "image: 'tool:missing'"})
  void aStepThatFailsHangsOrHasNoImageFailsTheDeployAndTouchesNoReplica(String step) {
    String settings = "deploy: {replicas: 2, labels: {muster.hook-timeout: 20s}}";
    done(await(deploy("v1", settings)));
    List<ModelTask> before = cluster.containers();

    Progress end = await(deploy("v2", "pre_start: [{" + step + "}, {command: work}]", settings));

    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage())
        .contains("pre_start[0] failed in shop_web.", "rolled back to revision 1");
    assertThat(end.getProblemsList())
        .anyMatch(found -> found.getProblem().getCause() == CAUSE_HOOK_FAILED);
    cluster.pass(MOMENT.multipliedBy(12));
    assertThat(cluster.containers()).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(strings = {DATA, "volumes: [/unnamed]"})
  void theWriterStopsForAStepAndReturnsIfItFails(String volume) {
    done(await(deploy("v1", SUCCEEDS, volume)));
    List<String> home = cluster.places(WEB);

    assertThat(await(deploy("v2", FAILS, volume)).getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(running()).containsExactly("app:v1");
    assertThat(steps()).as("the rollback runs none").hasSize(2);

    ChangeResponse mended = deploy("v3", WORKS, volume);
    pass();
    assertThat(running()).containsExactly("app:v3 work");
    assertThat(cluster.places(WEB)).isEqualTo(home);
    finishStep();
    done(await(mended));
    assertThat(cluster.places(WEB)).isEqualTo(home);
  }

  @Test
  void theWriterKeepsServingUntilEveryStepHasItsImage() {
    done(await(deploy("v1", DATA)));
    List<ModelTask> before = cluster.containers();

    ChangeResponse update =
        deploy("v2", "pre_start: [{command: exit 0}, {image: 'tool:missing'}]", DATA);

    assertThat(update.getChanges(0).getDetailsList())
        .anyMatch(line -> line.endsWith("the same data has stopped"));
    assertThat(await(update).getMessage()).contains("pre_start[1] failed", "image not found");
    assertThat(cluster.containers()).isEqualTo(before);
  }

  @Test
  void aFailedStepTakesNoReplicaBackPastAnEarlierMigration() {
    done(await(deploy("v1", DATA)));
    deploy("v2", SUCCEEDS, DATA, "deploy: {update_config: {monitor: 1h}}");
    cluster.pass(MOMENT.multipliedBy(2));

    deploy("v3", FAILS, DATA);
    cluster.pass(MOMENT.multipliedBy(4));

    assertThat(running()).containsExactly("app:v2");
  }

  @Test
  void aFailedPostStartMeetsNoDependency() {
    deploy("v1", "post_start: [{command: x}]");
    pass();
    TaskStatus.Builder failed = cluster.containers().get(0).status.clone().clearFirstRunningTime();
    failed.setState(TASK_STATE_WAITING).setSequence(failed.getSequence() + 1);
    failed
        .addProblemReportsBuilder()
        .getProblemBuilder()
        .setCause(CAUSE_HOOK_FAILED)
        .setExitCode(1);

    cluster.observe(failed.build());

    assertThat(status().meets(Dependency.getDefaultInstance())).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aStepThatARestoreCutsShortIsNotRunAgain(boolean inBackup) {
    ChangeResponse first = deploy("v1", WORKS);
    pass();
    ModelNode node = cluster.nodeOf(WEB);
    TaskRecord step = steps().get(0).record();
    var assigned = node.assignments.toBuilder().setPosition(NodeAssignments.position(cluster.view));
    cluster.edit(
        proposal -> {
          if (inBackup)
            proposal.put(
                RecordKind.TASK, step.toBuilder().setDesired(DESIRED_STATE_PREPARE).build());
          else proposal.delete(RecordKind.TASK, step.getId());
        });

    cluster.edit(
        proposal ->
            RestoreReconciler.reconcile(
                proposal, node.id, NodeInventory.newBuilder().setAssignments(assigned).build()));

    assertThat(await(first).getMessage()).contains("began after the backup");
    pass();
    assertThat(running()).isEmpty();
  }

  @Test
  void aFirstDeployStaysFailedUntilItIsRepeated() {
    String file =
        "services: {web: {image: 'app:v1', %s, %s}, front: {image: 'app:v1', depends_on: [web]}}"
            .formatted(WORKS, THREE);
    ChangeResponse first = cluster.deploy("shop", file);
    pass();
    ModelTask step = cluster.containers().get(0);
    step.giveUp(cluster.now, "no such table");

    assertThat(await(first).getOutcome()).isEqualTo(OUTCOME_FAILED);
    cluster.pass(MOMENT.multipliedBy(12));
    assertThat(running()).isEmpty();
    assertThat(status().problems())
        .filteredOn(found -> found.getProblem().getCause() == CAUSE_HOOK_FAILED)
        .extracting(
            ServiceProblem::getCurrent,
            found -> found.getProblem().getCount(),
            found -> List.copyOf(found.getProblem().getLastLogsList()))
        .containsExactly(tuple(true, 1, List.of("no such table")));

    ChangeResponse again = cluster.deploy("shop", file);
    pass();
    finishStep();
    done(await(again));
    assertThat(running()).hasSize(4);
    assertThat(service().revision()).isEqualTo(1);
  }

  @Test
  void aServiceWithoutReplicasRunsItsStepsWhenItGetsSome() {
    done(await(deploy("v1", FAILS, "deploy: {replicas: 0}")));
    assertThat(steps()).isEmpty();

    assertThat(await(deploy("v1", FAILS, THREE)).getMessage()).contains("pre_start[0] failed");
    restart();
    pass();
    assertThat(steps()).hasSize(2);
  }

  @Test
  void aStepOnALostNodeIsNotRunASecondTime() {
    ChangeResponse first = deploy("v1", WORKS);
    pass();

    cluster.cutOff(cluster.nodeOf(WEB));

    cluster.pass(MOMENT.multipliedBy(12));
    assertThat(await(first).getMessage()).contains("pre_start[0] failed", "was lost");
    deploy("v1", WORKS);
    pass();
    assertThat(steps()).hasSize(1);
    assertThat(status().condition(cluster.now).message()).contains("may still be running on");
  }

  @Test
  void aFailedPreStopStaysWithTheRevisionThatRanItAfterARollback() {
    String keys = "pre_stop: [{command: x}], deploy: {update_config: {failure_action: rollback}}";
    done(await(deploy("v1", keys)));
    cluster
        .containers()
        .get(0)
        .status
        .addProblemReportsBuilder()
        .getProblemBuilder()
        .setCause(CAUSE_HOOK_FAILED);

    assertThat(await(deploy("crash", keys)).getMessage()).contains("rolled back to revision 1");

    assertThat(status().problems())
        .filteredOn(found -> found.getProblem().getCause() == CAUSE_HOOK_FAILED)
        .extracting(ServiceProblem::getRevision)
        .containsExactly(1L);
  }
}
