package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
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
import dev.muster.store.v1.TaskStatus;
import java.util.List;

/**
 * Handles the end of an attempt: records what went wrong, and decides whether to restart.
 */
final class ExitHandler {
  private ExitHandler() {}

  static void examined(
      TaskStateBuilder task, Template template, ObservedContainer container, ExitDetails words) {
    TaskStateMachine.adopt(task, container);
    // Set the state here, since this status may be reported before the next decision.
    task.enter(container.runs() ? TASK_STATE_STOPPING : TASK_STATE_WAITING);
    if (container.exit().isEmpty()) {
      String message = "its health check failed" + detail(container.healthOutput());
      end(task, template, problem(CAUSE_UNHEALTHY, message).addAllLastLogs(last(words)));
      return;
    }
    ObservedContainer.Exit exit = container.exit().get();
    if (exit.time().isBefore(words.engineStart())) {
      wentDownWithEngine(task);
      return;
    }
    // The engine also sets the out-of-memory flag when the kernel killed only a child process.
    Problem.Builder problem =
        exit.outOfMemory() && exit.code() != 0
            ? problem(CAUSE_OUT_OF_MEMORY, "the kernel killed its container for lack of memory")
            : problem(
                CAUSE_EXITED,
                "its container exited with code " + exit.code() + detail(exit.error()));
    end(task, template, problem.setExitCode(exit.code()).addAllLastLogs(last(words)));
  }

  static void vanished(TaskStateBuilder task, Template template) {
    end(task, template, problem(CAUSE_EXITED, "its container was removed, but not by Muster"));
  }

  static void neverStarted(TaskStateBuilder task, Template template, String message) {
    end(task, template, problem(causeOf(message), message));
  }

  private static Cause causeOf(String message) {
    if (EngineError.lacksSpace(message)) return CAUSE_DISK_FULL;
    return EngineError.portTaken(message) ? CAUSE_PORT_IN_USE : CAUSE_START_FAILED;
  }

  private static void wentDownWithEngine(TaskStateBuilder task) {
    StopSequence.begin(task);
    if (task.status().getBlockedBy() == Cause.CAUSE_ENGINE_UNAVAILABLE) return;
    task.meet(problem(Cause.CAUSE_ENGINE_UNAVAILABLE, "its container went down with the engine"));
  }

  private static void end(TaskStateBuilder task, Template template, Problem.Builder problem) {
    StopSequence.begin(task);
    RestartPolicy policy = template.getRestartPolicy();
    boolean success = problem.hasExitCode() && problem.getExitCode() == 0;
    boolean again =
        RestartPolicyEvaluator.wanted(policy, success)
            && RestartPolicyEvaluator.claim(task, policy);
    if (success && !again) {
      task.memory.setOutcome(TASK_STATE_COMPLETED);
      task.status().clearFailures();
      task.meet(problem);
      task.unblock();
      return;
    }
    TaskStatus.Builder status = task.status();
    status.setFailures(status.getFailures() + 1);
    if (!status.hasFirstFailureTime()) status.setFirstFailureTime(task.stamp());
    if (again) {
      Timestamp next =
          ProtoTimes.timestamp(
              task.now.plus(RestartPolicyEvaluator.delay(policy, status.getFailures())));
      task.memory.setNextAttemptTime(next);
      problem.setNextAttemptTime(next);
    } else {
      task.memory.setOutcome(TASK_STATE_FAILED);
      problem.setGivenUp(true);
    }
    task.meet(problem);
  }

  private static Problem.Builder problem(Cause cause, String message) {
    return Problem.newBuilder().setCause(cause).setMessage(message);
  }

  private static String detail(String words) {
    return words.isBlank() ? "" : ": " + words.strip();
  }

  private static List<String> last(ExitDetails words) {
    return words.lines().stream().map(LogLine::getText).toList();
  }
}
