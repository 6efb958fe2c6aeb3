package dev.muster.rules;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RunState;
import dev.muster.api.v1.TaskState;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.util.Locale;
import java.util.OptionalInt;

/** Helpers for task states that all modules share. */
public final class TaskStates {
  /** Begins an unhealthy task's message. What follows is the check's own output. */
  public static final String HEALTH_CHECK_FAILED = "its health check failed";

  /** Is in the reason of a run or a hook that was stopped for taking too long. */
  public static final String TIME_LIMIT_REACHED = "it reached its time limit";

  private TaskStates() {}

  /**
   * Whether the task is over: the engine has confirmed that no container is left, and none will be
   * created.
   */
  public static boolean isFinal(TaskState state) {
    return switch (state) {
      case TASK_STATE_STOPPED, TASK_STATE_COMPLETED, TASK_STATE_FAILED -> true;
      case TASK_STATE_PENDING,
          TASK_STATE_ASSIGNED,
          TASK_STATE_PULLING,
          TASK_STATE_PREPARED,
          TASK_STATE_STARTING,
          TASK_STATE_RUNNING,
          TASK_STATE_WAITING,
          TASK_STATE_STOPPING,
          TASK_STATE_LOST,
          TASK_STATE_UNSPECIFIED,
          UNRECOGNIZED ->
          false;
    };
  }

  /** As in "running". */
  public static String displayName(TaskState state) {
    return state.name().replace("TASK_STATE_", "").toLowerCase(Locale.ROOT);
  }

  /** As in "image_not_found". */
  public static String displayName(Cause cause) {
    return cause.name().replace("CAUSE_", "").toLowerCase(Locale.ROOT);
  }

  /** As in "run". */
  public static String displayName(DesiredState state) {
    return state.name().replace("DESIRED_STATE_", "").toLowerCase(Locale.ROOT);
  }

  /** As in "succeeded". */
  public static String displayName(RunState state) {
    return state.name().replace("RUN_STATE_", "").toLowerCase(Locale.ROOT);
  }

  /** The exit code that ended the task, unless it was stopped or could not be started. */
  public static OptionalInt exitCode(TaskStatus status) {
    if (status.getState() == TaskState.TASK_STATE_COMPLETED) return OptionalInt.of(0);
    return status.getProblemReportsList().stream()
        .map(ProblemReport::getProblem)
        .filter(problem -> problem.getGivenUp() && problem.hasExitCode())
        .mapToInt(Problem::getExitCode)
        .findFirst();
  }
}
