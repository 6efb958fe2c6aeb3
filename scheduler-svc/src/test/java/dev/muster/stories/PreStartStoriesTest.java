package dev.muster.stories;

import dev.muster.model.status.Stability;
import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.Outcome.OUTCOME_CANARY;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.RunState.RUN_STATE_REPLACED;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.command.ImagePinPlanner;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.restore.RestoreReconciler;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.Runs;
import dev.muster.model.spec.MaskedSpecs;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The steps of pre_start. One whose command is "work" runs until the test ends it. */
class PreStartStoriesTest {
  private static final String WEB = "shop_web";
  private static final Duration MOMENT = Duration.ofSeconds(10);
  private static final String SUCCEEDS = "pre_start: [{command: exit 0}]";
  private static final String FAILS = "pre_start: [{command: exit 1}]";
  private static final String WORKS = "pre_start: [{command: work}]";
  private static final String THREE = "deploy: {replicas: 3}";
  private static final String DATA = "volumes: ['data:/data']";

  private final ModelCluster cluster = new ModelCluster(1, 2);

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
  void aStepHasItsOwnSettingsAndNoneThatWouldKeepItFromFixingAVolume() {
    deploy(
        "v1",
        "pre_start: [{command: work, image: 'tool:1', environment: {B: mine}}]",
        "entrypoint: serve, user: app, working_dir: /srv, read_only: true, cap_drop: [ALL]",
        "privileged: true, environment: {A: a, B: b}, post_start: [{command: x}]");
    pass();

    Template template = cluster.containers().get(0).template;
    assertThat(template.getTask().getContainer())
        .isEqualTo(ContainerSettings.newBuilder().setWorkingDir("/srv").build());
    assertThat(template.getTask().getEnvironmentMap()).isEqualTo(Map.of("A", "a", "B", "mine"));
    assertThat(template.getTask().hasEntrypoint()).isFalse();
    assertThat(template.getTask().getPostStartList()).isEmpty();
    assertThat(template.getServiceLabelsMap()).doesNotContainKey(MusterLabels.DATA);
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
    assertThat(status().stability(task -> true, cluster.now).level())
        .isEqualTo(Stability.Level.GIVEN_UP);
  }

  @Test
  void aStepThatKeepsFailingWithNowhereToGoIsACrashLoop() {
    scaleToASecondNode("placement: {max_replicas_per_node: 1}");

    for (int failures = 0; failures < 4; failures++) failStepAndAwaitTheNextTry();
    runningStep().giveUp(cluster.now, "no such device");
    pass();

    assertThat(status().stability(task -> true, cluster.now).level())
        .isEqualTo(Stability.Level.CRASH_LOOP);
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

  @Test
  void aStepsImageIsPinnedAndAMovedTagIsAChange() {
    done(await(deployWithTool("sha256:1")));
    assertThat(deployWithTool("sha256:1").getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);

    ChangeResponse moved = deployWithTool("sha256:2");

    assertThat(moved.getChanges(0).getDetailsList())
        .contains("pre_start image tool:1: sha256:1 -> sha256:2");
    Set<String> digests = new HashSet<>();
    done(
        cluster.await(
            moved,
            () ->
                cluster.containers().stream()
                    .filter(task -> task.template.getRun())
                    .forEach(task -> digests.add(task.template.getImage().getDigest()))));
    assertThat(digests).containsExactly("sha256:2");
    assertThat(cluster.nodes.get(0).assignments.getKeptImagesList()).contains("sha256:1");
  }

  @Test
  void neitherRespellingNorANewPreStopReplacesATask() {
    done(await(deploy("v1", SUCCEEDS)));
    List<ModelTask> before = cluster.containers();

    done(
        await(
            deploy(
                "v1",
                "pre_start: [{command: [exit, '0'], image: 'app:v1'}], pre_stop: [{command: flush}]")));

    pass();
    assertThat(cluster.containers()).isEqualTo(before);
    assertThat(before.get(0).template.getTask().getPreStopList()).hasSize(1);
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

  @Test
  void whatCannotWorkIsRefusedOrWarnedOf() {
    assertThatThrownBy(
            () -> deploy("v1", SUCCEEDS, "deploy: {labels: {muster.schedule: '@daily'}}"))
        .hasMessageContaining("pre_start is for replicas");
    assertThat(deploy("v1", SUCCEEDS, DATA, THREE).getWarningsList())
        .anyMatch(line -> line.contains("per_replica: true"));
    cluster.join(facts -> facts.setProtocol(1));
    assertThatThrownBy(() -> deploy("v2", "pre_stop: [{command: x}]"))
        .hasMessageContaining("uses 'pre_stop', so upgrade");
  }

  @Test
  void aReadOnlyCallerSeesNoValueOfAHooksVariables() {
    String step = ": [{command: x, environment: {PASSWORD: hunter2}}]";
    deploy("v1", "pre_start" + step, "post_start" + step, "pre_stop" + step);

    assertThat(MaskedSpecs.of(service().spec()).toString())
        .contains("PASSWORD")
        .doesNotContain("hunter2");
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

  private ChangeResponse deployWithTool(String digest) {
    DeployRequest request =
        ModelCluster.request("shop", file("v1", "pre_start: [{command: exit 0, image: 'tool:1'}]"))
            .build();
    Map<String, Map<String, ResolveReply>> replies = new HashMap<>();
    new ImagePinPlanner(cluster.view, request)
        .queries(cluster.context.cipher())
        .forEach(
            (subject, query) -> {
              ResolveReply.Builder reply = ResolveReply.newBuilder();
              reply
                  .getResolvedBuilder()
                  .setDigest(query.request().getImage().equals("tool:1") ? digest : "sha256:app");
              replies.put(subject, Map.of("node1", reply.build()));
            });
    return cluster.deploy(request, replies);
  }

  @CanIgnoreReturnValue
  private ChangeResponse deploy(String tag, String... keys) {
    return cluster.deploy("shop", file(tag, keys));
  }

  private static String file(String tag, String... keys) {
    return "{services: {web: {image: 'app:%s', %s}}, volumes: {data: {}}}"
        .formatted(tag, String.join(", ", keys));
  }

  private Progress await(ChangeResponse change) {
    return cluster.await(change, () -> ModelInvariants.always(cluster));
  }

  private void restart() {
    cluster.edit(proposal -> proposal.put(RecordKind.SERVICE, service().restarted()));
  }

  private void pass() {
    cluster.pass(MOMENT);
  }

  private ModelTask runningStep() {
    return cluster.containers().stream()
        .filter(task -> task.template.getRun())
        .findFirst()
        .orElseThrow();
  }

  private void finishStep() {
    runningStep().complete(cluster.now);
    pass();
  }

  /** Each container's image and command. */
  private List<String> running() {
    return cluster.containers().stream()
        .map(task -> task.template.getTask())
        .map(
            task ->
                (task.getImage() + " " + String.join(" ", task.getCommand().getValuesList()))
                    .strip())
        .sorted()
        .toList();
  }

  private List<TaskView> steps() {
    return PreStartRuns.of(cluster.view, WEB)
        .filter(run -> run.status().getAttempts() > 0 || run.leaving())
        .toList();
  }

  private ServiceView service() {
    return cluster.view.service(WEB).orElseThrow();
  }

  private ServiceStatus status() {
    return ServiceStatus.of(cluster.view, service());
  }
}
