package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_EXITED;
import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_OUT_OF_MEMORY;
import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/**
 * Whether a service's replicas stay up. Unlike a {@link ServiceCondition}, it does not change while
 * a crashing container runs between two failures.
 *
 * @param cause of the crash that the level is about, if there is one
 */
public record CrashLoopStatus(Level level, Cause cause) {
  /** Of several replicas, the latest level here wins. */
  public enum Level {
    STABLE,
    /** A replica is not up yet, or its node has not reported. */
    UNKNOWN,
    CRASHED_RECENTLY,
    CRASH_LOOP,
    /** A replica has failed, and its restart policy allows no further attempt. */
    GIVEN_UP
  }

  private static final Set<Cause> CRASHES =
      Set.of(
          CAUSE_EXITED,
          CAUSE_OUT_OF_MEMORY,
          CAUSE_UNHEALTHY,
          CAUSE_START_FAILED,
          CAUSE_HOOK_FAILED,
          CAUSE_PORT_IN_USE,
          CAUSE_DISK_FULL);
  private static final CrashLoopStatus STABLE =
      new CrashLoopStatus(Level.STABLE, CAUSE_UNSPECIFIED);
  private static final CrashLoopStatus UNKNOWN =
      new CrashLoopStatus(Level.UNKNOWN, CAUSE_UNSPECIFIED);

  static CrashLoopStatus of(
      ClusterView view, ServiceView service, List<TaskView> wanted, Instant now) {
    if (service.removed() || service.stopped()) return STABLE;
    // A replica without a node, or on a lost one, leaves it to the others to show how things are.
    return wanted.stream()
        .filter(task -> task.placed() && !view.hasNode(task.nodeId(), NodeView::lost))
        .map(task -> of(view, service, task, now))
        .max(comparing(CrashLoopStatus::level))
        .orElse(wanted.isEmpty() ? STABLE : UNKNOWN);
  }

  private static CrashLoopStatus of(
      ClusterView view, ServiceView service, TaskView task, Instant now) {
    if (task.state() == TASK_STATE_COMPLETED) return STABLE;
    if (!task.finished() && !view.hasNode(task.nodeId(), NodeView::ready)) return UNKNOWN;
    TaskView step = PreStartRuns.failedOwnStep(view, task).orElse(null);
    if (step != null && !PreStartRuns.mayRetry(service, step))
      return new CrashLoopStatus(Level.GIVEN_UP, CAUSE_HOOK_FAILED);
    if (step != null && PreStartRuns.failures(step) >= FailureThresholds.CRASH_LOOP)
      return new CrashLoopStatus(Level.CRASH_LOOP, CAUSE_HOOK_FAILED);
    CrashLoopStatus withoutCrash = task.running() ? STABLE : UNKNOWN;
    Problem crash =
        task.status().getProblemReportsList().stream()
            .map(ProblemReport::getProblem)
            .filter(problem -> CRASHES.contains(problem.getCause()))
            .max(comparing(problem -> ProtoTimes.instant(problem.getLastTime())))
            .orElse(null);
    if (crash == null) return withoutCrash;
    if (task.state() == TASK_STATE_FAILED)
      return new CrashLoopStatus(Level.GIVEN_UP, crash.getCause());
    boolean cleanExit = crash.hasExitCode() && crash.getExitCode() == 0;
    // Swarm has no schedules, so its users repeat a job by restarting it after a delay.
    if (cleanExit && service.spec().getRestartPolicy().hasDelay()) return STABLE;
    if (new TaskFailureCheck(service).keepsCrashing(task, crash)
        || task.status().getFailures() >= FailureThresholds.CRASH_LOOP)
      return new CrashLoopStatus(Level.CRASH_LOOP, crash.getCause());
    Instant forgotten =
        ProtoTimes.instant(crash.getLastTime()).plus(FailureThresholds.RECENT_CRASH);
    return cleanExit || now.isAfter(forgotten)
        ? withoutCrash
        : new CrashLoopStatus(Level.CRASHED_RECENTLY, crash.getCause());
  }
}
