package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_EXITED;
import static dev.muster.api.v1.Cause.CAUSE_OUT_OF_MEMORY;
import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Handles the end of an attempt: records what went wrong, and decides whether to restart. */
final class ContainerExitHandler {
  /** A container that runs this long resets the task's failure count. */
  static final Duration FAILURE_RESET_TIME = Duration.ofSeconds(30);

  private static final String ENGINE_WENT_DOWN = "its container went down with the engine";
  private static final Duration INITIAL_BACKOFF = Duration.ofSeconds(1);
  private static final Duration MAX_BACKOFF = Duration.ofMinutes(1);

  private ContainerExitHandler() {}

  static void onExamined(
      TaskCheckpointBuilder task,
      Template template,
      ObservedContainer container,
      ExitDetails details) {
    TaskStateMachine.adopt(task, container);
    // Set the state here, since this status may be reported before the next decision.
    task.enter(container.isRunning() ? TASK_STATE_STOPPING : TASK_STATE_WAITING);
    List<String> lastLogs = details.lines().stream().map(LogLine::getText).toList();
    if (container.exit().isEmpty()) {
      String message = TaskStates.HEALTH_CHECK_FAILED + messageSuffix(container.healthOutput());
      endAttempt(task, template, problem(CAUSE_UNHEALTHY, message).addAllLastLogs(lastLogs));
      return;
    }
    ObservedContainer.Exit exit = container.exit().get();
    if (exit.time().isBefore(details.engineStart())) {
      // A run's work may be half done, so only its restart policy may begin it again.
      if (template.getRun()) endAttempt(task, template, problem(CAUSE_EXITED, ENGINE_WENT_DOWN));
      else onEngineRestarted(task);
      return;
    }
    // The engine also sets the out-of-memory flag when the kernel killed only a child process.
    Problem.Builder problem =
        exit.outOfMemory() && exit.code() != 0
            ? problem(CAUSE_OUT_OF_MEMORY, "the kernel killed its container for lack of memory")
            : problem(
                CAUSE_EXITED,
                "its container exited with code " + exit.code() + messageSuffix(exit.error()));
    endAttempt(task, template, problem.setExitCode(exit.code()).addAllLastLogs(lastLogs));
  }

  static void onContainerVanished(TaskCheckpointBuilder task, Template template) {
    endAttempt(
        task, template, problem(CAUSE_EXITED, "its container was removed, but not by Muster"));
  }

  static void onStartFailed(TaskCheckpointBuilder task, Template template, String message) {
    endAttempt(task, template, problem(causeOf(message), message));
  }

  private static Cause causeOf(String message) {
    if (EngineError.isDiskFull(message)) return CAUSE_DISK_FULL;
    return EngineError.isPortInUse(message) ? CAUSE_PORT_IN_USE : CAUSE_START_FAILED;
  }

  private static void onEngineRestarted(TaskCheckpointBuilder task) {
    StopSequence.begin(task);
    if (task.status().getBlockedBy() == CAUSE_ENGINE_UNAVAILABLE) return;
    task.recordProblem(problem(CAUSE_ENGINE_UNAVAILABLE, ENGINE_WENT_DOWN));
  }

  static void endAttempt(TaskCheckpointBuilder task, Template template, Problem.Builder problem) {
    StopSequence.begin(task);
    RestartPolicy policy = template.getRestartPolicy();
    boolean success = problem.hasExitCode() && problem.getExitCode() == 0;
    boolean restart = wantsRestart(policy, success) && tryCountRestart(task, policy);
    if (success && !restart) {
      task.checkpoint.setOutcome(TASK_STATE_COMPLETED);
      task.status().clearFailures();
      task.recordProblem(problem);
      task.unblock();
      return;
    }
    TaskStatus.Builder status = task.status();
    status.setFailures(status.getFailures() + 1);
    if (!status.hasFirstFailureTime()) status.setFirstFailureTime(task.timestamp());
    if (restart) {
      Timestamp next =
          ProtoTimes.timestamp(task.now.plus(restartDelay(policy, status.getFailures())));
      task.checkpoint.setNextAttemptTime(next);
      problem.setNextAttemptTime(next);
    } else {
      task.checkpoint.setOutcome(TASK_STATE_FAILED);
      problem.setGivenUp(true);
    }
    task.recordProblem(problem);
  }

  /** Whether the policy's condition calls for a restart after this kind of exit. */
  private static boolean wantsRestart(RestartPolicy policy, boolean success) {
    return switch (policy.getCondition()) {
      case RESTART_CONDITION_UNSPECIFIED, RESTART_CONDITION_ANY, UNRECOGNIZED -> true;
      case RESTART_CONDITION_ON_FAILURE -> !success;
      case RESTART_CONDITION_NONE -> false;
    };
  }

  /** Counts a restart against the policy's max_attempts. Returns false if none is left. */
  private static boolean tryCountRestart(TaskCheckpointBuilder task, RestartPolicy policy) {
    if (policy.getMaxAttempts() == 0) return true;
    Duration window = ProtoTimes.duration(policy.getWindow());
    Instant windowStart = window.isZero() ? Instant.MIN : task.now.minus(window);
    List<Timestamp> counted =
        task.checkpoint.getRestartTimesList().stream()
            .filter(time -> ProtoTimes.instant(time).isAfter(windowStart))
            .toList();
    if (counted.size() >= Integer.toUnsignedLong(policy.getMaxAttempts())) return false;
    task.checkpoint
        .clearRestartTimes()
        .addAllRestartTimes(counted)
        .addRestartTimes(task.timestamp());
    return true;
  }

  /** The delay before a restart, after this many failures in a row. */
  static Duration restartDelay(RestartPolicy policy, int failures) {
    if (policy.hasDelay()) return ProtoTimes.duration(policy.getDelay());
    if (failures <= 1) return Duration.ZERO;
    Duration wait = INITIAL_BACKOFF.multipliedBy(1L << Math.min(failures - 2, Integer.SIZE));
    return wait.compareTo(MAX_BACKOFF) < 0 ? wait : MAX_BACKOFF;
  }

  static Problem.Builder problem(Cause cause, String message) {
    return Problem.newBuilder().setCause(cause).setMessage(message);
  }

  private static String messageSuffix(String details) {
    return details.isBlank() ? "" : ": " + details.strip();
  }
}
