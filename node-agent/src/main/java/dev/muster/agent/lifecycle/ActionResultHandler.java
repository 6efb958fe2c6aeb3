package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_STUCK;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import java.time.Duration;
import java.time.Instant;

/** What a task learns from its actions, beyond what its container shows afterwards. */
public final class ActionResultHandler {
  private static final Duration RETRY_WAIT = Duration.ofSeconds(1);

  private ActionResultHandler() {}

  /** The grace period counts from here, so that a crash before the signal shortens nothing. */
  public static TaskCheckpoint signalled(TaskCheckpoint memory, Instant now) {
    return memory.toBuilder().setSignalTime(ProtoTimes.timestamp(now)).build();
  }

  public static TaskCheckpoint examined(
      TaskCheckpoint memory,
      Template template,
      ObservedContainer container,
      ExitDetails words,
      Instant now) {
    var task = new TaskStateBuilder(memory, now);
    ExitHandler.examined(task, template, container, words);
    return task.memory.build();
  }

  /** The step has no action. If it has a wake time, nothing should be tried before then. */
  public static TaskTransition refused(
      TaskCheckpoint memory,
      Template template,
      ContainerAction action,
      EngineError refusal,
      Instant now) {
    var task = new TaskStateBuilder(memory, now);
    return switch (refusal.kind()) {
      case NO_ANSWER -> unanswered(memory, refusal.message(), now);
      case IMAGE_GONE -> {
        task.memory.clearPhase();
        task.status().clearImage().setAttempts(task.status().getAttempts() - 1);
        yield task.rest();
      }
      case REFUSED -> turnedDown(task, template, action, refusal.message());
    };
  }

  /** One call about the task got no answer, and is tried again at the wake time. */
  public static TaskTransition unanswered(TaskCheckpoint memory, String message, Instant now) {
    var task = new TaskStateBuilder(memory, now);
    task.memory.clearNextAttemptTime();
    if (task.status().getState() == TaskState.TASK_STATE_RUNNING) task.enter(TASK_STATE_WAITING);
    return retry(task, CAUSE_ENGINE_UNAVAILABLE, message);
  }

  /**
   * While the engine is down nothing is known of the container, so it does not count as running.
   */
  public static TaskCheckpoint engineDown(
      TaskCheckpoint memory, DesiredState desired, String message, Instant now) {
    if (TaskStates.isFinal(memory.getStatus().getState())) return memory;
    var task = new TaskStateBuilder(memory, now);
    task.status().clearPull();
    task.forgetNextAttempts();
    task.enter(TaskInputs.stops(desired) ? TASK_STATE_STOPPING : TASK_STATE_WAITING);
    if (!task.judged() && task.status().getBlockedBy() != CAUSE_ENGINE_UNAVAILABLE) {
      // The engine is now the one thing that it waits for.
      task.memory.clearNextAttemptTime();
      task.meet(Problem.newBuilder().setCause(CAUSE_ENGINE_UNAVAILABLE).setMessage(message));
    }
    return task.memory.build();
  }

  private static TaskTransition turnedDown(
      TaskStateBuilder task, Template template, ContainerAction action, String message) {
    return switch (action) {
      case CREATE, START -> {
        ExitHandler.neverStarted(task, template, message);
        yield task.rest();
      }
      case SIGNAL -> {
        // The grace period runs all the same, or a signal that the engine lacks would stall a stop.
        task.memory.setSignalTime(task.stamp());
        task.meet(Problem.newBuilder().setCause(CAUSE_STUCK).setMessage(message));
        yield task.rest();
      }
      case EXAMINE, REMOVE -> retry(task, CAUSE_STUCK, message);
    };
  }

  private static TaskTransition retry(TaskStateBuilder task, Cause cause, String message) {
    Instant next = task.now.plus(RETRY_WAIT);
    if (!task.judged()) {
      task.meet(
          Problem.newBuilder()
              .setCause(cause)
              .setMessage(message)
              .setNextAttemptTime(ProtoTimes.timestamp(next)));
    }
    return task.waitUntil(next);
  }
}
