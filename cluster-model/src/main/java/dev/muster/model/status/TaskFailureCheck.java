package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Judges single tasks of one service by the {@link FailureThresholds} and the update policy. Time
 * comes in as a predicate that tells whether a deadline is reached, so that the scheduler learns
 * when to decide again.
 */
public final class TaskFailureCheck {
  private final UpdatePolicy policy;
  private final Duration monitor;
  private final boolean job;

  TaskFailureCheck(ServiceView service) {
    policy = service.policy();
    monitor = ProtoTimes.duration(policy.getMonitor());
    job = ServiceSpecs.isJob(service.spec());
  }

  /**
   * Whether the task has failed for good, or is a job's and has failed too often. A job may run for
   * long before each failure, so all failed attempts count, not only quick ones.
   */
  public boolean hasFailed(TaskView task) {
    return task.state() == TASK_STATE_FAILED
        || (job && blocker(task).getCount() >= FailureThresholds.CRASH_LOOP);
  }

  /** The problem that counts against a rollout: a failure for good, or in the monitor period. */
  public Optional<Problem> rolloutFailure(TaskView task) {
    if (task.record().hasStuck()) return Optional.of(task.record().getStuck());
    TaskStatus status = task.status();
    boolean early =
        status.hasFirstFailureTime()
            && (!status.hasFirstRunningTime()
                || ProtoTimes.instant(status.getFirstFailureTime()).isBefore(monitorEnd(task)));
    if (hasFailed(task) || (early && !job)) return latestProblem(task);
    // Pausing would end the pull for good, although new credentials could still fix it.
    if (policy.getFailureAction() != FAILURE_ACTION_ROLLBACK) return Optional.empty();
    return Optional.of(blocker(task))
        .filter(problem -> problem.getGivenUp() && CauseMessages.isPullFailure(problem.getCause()));
  }

  /** Like {@link #rolloutFailure}, for a canary, whose failures count until it is promoted. */
  public Optional<Problem> canaryFailure(TaskView task) {
    return rolloutFailure(task)
        .or(() -> task.status().hasFirstFailureTime() ? latestProblem(task) : Optional.empty());
  }

  private static Optional<Problem> latestProblem(TaskView task) {
    return task.status().getProblemReportsList().stream()
        .map(ProblemReport::getProblem)
        .max(
            comparing((Problem problem) -> !CauseMessages.isPullFailure(problem.getCause()))
                .thenComparing(problem -> ProtoTimes.instant(problem.getLastTime())));
  }

  /** The time after which a failure of a started task no longer counts against the rollout. */
  public Instant monitorEnd(TaskView task) {
    return ProtoTimes.instant(task.status().getFirstRunningTime()).plus(monitor);
  }

  /** Whether the task's current container has run for the monitor period, or the task completed. */
  public boolean hasPassed(TaskView task, Predicate<Instant> reached) {
    return task.state() == TASK_STATE_COMPLETED
        || (task.running() && !job && reached.test(task.since().plus(monitor)));
  }

  /** Whether the task fails because of its node, going by the cause or by the other replicas. */
  public boolean failsOnlyOnItsNode(
      TaskView task, Stream<TaskView> replicas, Predicate<Instant> reached) {
    if (task.blocker().isEmpty() || task.finished()) return false;
    Cause cause = blocker(task).getCause();
    int failures =
        CauseMessages.isPullFailure(cause) ? blocker(task).getCount() : task.status().getFailures();
    return isNodeAtFault(task, failures, replicas, reached);
  }

  /** The same for the failed run of a replica's own pre_start step. */
  public boolean stepFailsOnlyOnItsNode(
      TaskView run, Stream<TaskView> replicas, Predicate<Instant> reached) {
    return isNodeAtFault(run, PreStartRuns.failures(run), replicas, reached);
  }

  private static boolean isNodeAtFault(
      TaskView task, int failures, Stream<TaskView> replicas, Predicate<Instant> reached) {
    if (failures < FailureThresholds.NODE_LOCAL) return false;
    Cause cause = blocker(task).getCause();
    if (cause == CAUSE_DISK_FULL || cause == CAUSE_PORT_IN_USE) return true;
    List<TaskView> healthy =
        replicas.filter(other -> other.running() && other.status().getFailures() == 0).toList();
    return healthy.stream().noneMatch(other -> other.nodeId().equals(task.nodeId()))
        && healthy.stream()
            .anyMatch(
                other -> reached.test(other.since().plus(FailureThresholds.MIN_HEALTHY_TIME)));
  }

  boolean keepsCrashing(TaskView task, Problem problem) {
    boolean unhealthy = problem.getCause() == CAUSE_UNHEALTHY;
    int threshold = unhealthy ? FailureThresholds.UNHEALTHY : FailureThresholds.CRASH_LOOP;
    return (unhealthy || problem.hasExitCode() || problem.getCause() == CAUSE_HOOK_FAILED)
        && (task.status().getFailures() >= threshold || hasFailed(task));
  }

  /** Whether a container of the task has ever started and passed post_start, healthy or not. */
  static boolean hasStarted(TaskView task) {
    TaskStatus status = task.status();
    return status.hasFirstRunningTime()
        || (task.state() == TASK_STATE_STARTING
            && status.hasDue()
            && status.getRunningHook().isEmpty())
        || status.getProblemReportsList().stream()
            .map(ProblemReport::getProblem)
            .anyMatch(problem -> problem.hasExitCode() && problem.getCause() != CAUSE_HOOK_FAILED);
  }

  static boolean unlikelyToStart(TaskView task) {
    return !task.placed()
        || task.record().getHeldBy() == CAUSE_HOOK_FAILED
        || task.state() == TASK_STATE_FAILED
        || task.status().getFailures() >= FailureThresholds.OPTIONAL_DEPENDENCY
        || blocker(task).getGivenUp();
  }

  private static Problem blocker(TaskView task) {
    return task.blocker().map(ProblemReport::getProblem).orElse(Problem.getDefaultInstance());
  }
}
