package dev.muster.model.run;

import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.spec.HookImages;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.HookKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.PreStartProgress;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.RunRecord;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/** What the scheduler, the reaper and the status need to know of the runs of pre_start steps. */
public final class PreStartRuns {
  /** The wait before a replica's own step is tried again, outside a rollout. */
  public static final Duration RETRY_DELAY = Duration.ofSeconds(30);

  private PreStartRuns() {}

  public static Stream<TaskView> of(ClusterView view, String service) {
    return view.runsOf(service).stream().filter(TaskView::isPreStart);
  }

  public static String stepName(TaskView run) {
    // A restore knows only that the run was some step.
    return run.record().getRun().hasPreStart()
        ? HookKind.PRE_START.stepName(run.preStartStep().getIndex())
        : HookKind.PRE_START.key();
  }

  /** Oldest first, except that steps come in their order, and before the replica they ran for. */
  public static Comparator<TaskView> inOrderOfRunning(ClusterView view) {
    return Comparator.comparing(
            (TaskView task) ->
                task.isPreStart()
                    ? view.task(task.preStartStep().getReplicaId()).orElse(task).createTime()
                    : task.createTime())
        .thenComparing(task -> !task.isPreStart())
        .thenComparing(task -> task.preStartStep().getIndex())
        .thenComparing(TaskView.OLDEST_FIRST);
  }

  /** The image that the task runs, which for a step may be another than its service's. */
  public static String imageOf(RevisionRecord revision, TaskRecord task) {
    TaskTemplate template = revision.getSpec().getTemplate();
    return step(template, task)
        .filter(step -> HookImages.hasOwn(template, step))
        .map(Hook::getImage)
        .orElse(template.getImage());
  }

  /** The step that the task runs, if it runs one. */
  public static Optional<Hook> step(TaskTemplate template, TaskRecord task) {
    int index = task.getRun().getPreStart().getIndex();
    return task.getRun().hasPreStart() && index < template.getPreStartCount()
        ? Optional.of(template.getPreStart(index))
        : Optional.empty();
  }

  /** Whether the task that the run was created for has yet to start. */
  public static boolean isAwaited(ClusterView view, TaskView run) {
    return view.task(run.preStartStep().getReplicaId())
        .filter(replica -> replica.desired() == DESIRED_STATE_PREPARE)
        .isPresent();
  }

  /** Whether the run was stopped because nothing needed it any more, which is no failure. */
  public static boolean isWithdrawn(TaskView run) {
    return run.state() != TASK_STATE_COMPLETED
        && (run.record().getRun().getSuperseded() || run.record().getRun().getReplaced());
  }

  /**
   * How the run failed, with its last output. One that was told to stop has failed at once, since
   * its node may never confirm that.
   */
  public static Optional<ProblemReport> failure(TaskView run) {
    if (!run.isPreStart()
        || run.active()
        || run.state() == TASK_STATE_COMPLETED
        || isWithdrawn(run)) return Optional.empty();
    Problem.Builder problem =
        ServiceProblems.singleOccurrence(
            CAUSE_HOOK_FAILED,
            "%s failed in %s: %s".formatted(stepName(run), run.name(), Runs.describeEnd(run)),
            run.finished() ? run.status().getSince() : run.record().getDesiredTime())
            .toBuilder();
    problem.addAllLastLogs(run.lastOutput());
    return Optional.of(ProblemReport.newBuilder().setProblem(problem).setSeries(run.id()).build());
  }

  /** The replica's own step, while the replica waits because that has failed. */
  public static Optional<TaskView> failedOwnStep(ClusterView view, TaskView replica) {
    if (replica.record().getHeldBy() != CAUSE_HOOK_FAILED) return Optional.empty();
    return view.task(replica.record().getAwaitedTask())
        .filter(run -> run.preStartStep().getPerReplica())
        .filter(run -> run.preStartStep().getReplicaId().equals(replica.id()));
  }

  /** How often in a row the step has failed for its replica, this failed run included. */
  public static int failures(TaskView run) {
    return run.preStartStep().getEarlierFailures() + 1;
  }

  /** Whether the service's restart policy allows another try after this failed run. */
  public static boolean mayRetry(ServiceView service, TaskView run) {
    RestartPolicy policy = ServiceSpecs.restartPolicy(service.spec());
    if (policy.getCondition() == RESTART_CONDITION_NONE) return false;
    long allowed = Integer.toUnsignedLong(policy.getMaxAttempts());
    Duration window = ProtoTimes.duration(policy.getWindow());
    Duration took = Duration.between(run.createTime(), run.since()).abs();
    // Tries come so slowly that a short window never holds all that are allowed.
    boolean neverFull = !window.isZero() && window.dividedBy(RETRY_DELAY.plus(took)) < allowed;
    return allowed == 0 || neverFull || failures(run) <= allowed;
  }

  /** Fails the rollout of a step that a restore cuts short, so that it is not run again unasked. */
  public static void failRolloutOf(Proposal proposal, TaskView run) {
    Optional<ProblemReport> failure = failure(run);
    RolloutRecord.Builder rollout =
        proposal
            .find(RecordKind.ROLLOUT, run.service())
            .orElse(RolloutRecord.getDefaultInstance())
            .toBuilder();
    if (failure.isEmpty()
        || rollout.getState() != ROLLOUT_STATE_RUNNING
        || rollout.getTemplate() != run.template()) return;
    rollout
        .getPreStartBuilder()
        .setFailure(failure.get().getProblem().getMessage())
        .setFailedTask(run.id());
    proposal.put(RecordKind.ROLLOUT, rollout.build());
  }

  /** Whether a failed step keeps the service's new tasks from starting. */
  public static boolean hasFailed(ClusterView view, ServiceView service) {
    return service
        .rollout(view)
        .filter(its -> !its.getPreStart().getFailure().isEmpty())
        .isPresent();
  }

  /** Lets a failed step run again, and lifts the pause that it caused. Returns whether one had. */
  @CanIgnoreReturnValue
  public static boolean retryIfFailed(Proposal proposal, ServiceView service) {
    if (!hasFailed(proposal.view(), service)) return false;
    RolloutRecord failed = proposal.get(RecordKind.ROLLOUT, service.name());
    proposal.put(
        RecordKind.ROLLOUT,
        failed.toBuilder()
            .setState(ROLLOUT_STATE_RUNNING)
            .clearFailure()
            .clearNote()
            .setPreStart(withoutFailure(failed.getPreStart()))
            .build());
    return true;
  }

  public static PreStartProgress withoutFailure(PreStartProgress progress) {
    return progress.getFailure().isEmpty()
        ? progress
        : progress.toBuilder().clearFailure().setRound(progress.getRound() + 1).build();
  }

  /** Whether a rollback has returned to a template whose steps have succeeded before. */
  public static boolean isRolledBackTo(ServiceView service, PreStartProgress progress) {
    return service.current().hasRollback()
        && progress.getFinishedTemplatesList().contains(service.template());
  }

  /** What the steps of a new template will do, for a plan and a deploy's answer. */
  public static Optional<String> announce(ClusterView view, ServiceView service) {
    boolean rolledBackTo =
        view.find(RecordKind.ROLLOUT, service.name())
            .filter(rollout -> isRolledBackTo(service, rollout.getPreStart()))
            .isPresent();
    long steps =
        service.spec().getTemplate().getPreStartList().stream()
            .filter(step -> step.getPerReplica() || !rolledBackTo)
            .count();
    if (steps == 0) return Optional.empty();
    String text = "pre_start: runs " + (steps == 1 ? "1 step" : steps + " steps") + " first";
    TaskRecord run =
        service
            .newTask("", 0, Timestamp.getDefaultInstance())
            .setRun(RunRecord.getDefaultInstance())
            .build();
    boolean stopsWriter =
        view.replicasOf(service.name()).stream()
            .filter(TaskView::active)
            .map(old -> old.record().toBuilder().clearSlot().build())
            .anyMatch(old -> Runs.wouldShareData(service, run, old));
    return Optional.of(
        stopsWriter ? text + ", once the replica that writes the same data has stopped" : text);
  }

  /** A step that runs once cannot prepare the data of replicas on other nodes. */
  public static Optional<String> warning(ServiceSpec spec) {
    TaskTemplate template = spec.getTemplate();
    boolean spread =
        ServiceSpecs.isGlobal(spec)
            ? !TaskTemplates.writableSources(template).isEmpty()
            : ServiceSpecs.replicas(spec) > 1
                && DataClaims.localMounts(spec).stream().anyMatch(mount -> !mount.getReadOnly());
    if (!spread
        || template.getPreStartCount() == 0
        || template.getPreStartList().stream().anyMatch(Hook::getPerReplica))
      return Optional.empty();
    return Optional.of(
        spec.getName()
            + ": pre_start runs on one node, and each node has its own copy of the data. Give"
            + " per_replica: true to a step that prepares it");
  }
}
