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

/**
 * Updates a task's checkpoint with the result of an engine call, for results that inspecting the container would not show.
 */
public final class ActionResultHandler {
  private static final Duration RETRY_WAIT = Duration.ofSeconds(1);

  private ActionResultHandler() {}

  /**
   * Starts the grace period only once the signal is sent, so an agent crash cannot shorten it.
   */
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

  /**
   * Handles a failed action. The transition has no action; its wake time, if any, is the earliest time to retry.
   */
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

  /**
   * Handles an engine call that got no answer. The call is retried at the wake time.
   */
  public static TaskTransition unanswered(TaskCheckpoint memory, String message, Instant now) {
    var task = new TaskStateBuilder(memory, now);
    task.memory.clearNextAttemptTime();
    if (task.status().getState() == TaskState.TASK_STATE_RUNNING) task.enter(TASK_STATE_WAITING);
    return retry(task, CAUSE_ENGINE_UNAVAILABLE, message);
  }

  /**
   * While the engine is down the container's state is unknown, so the task is not running.
   */
  public static TaskCheckpoint engineDown(
      TaskCheckpoint memory, DesiredState desired, String message, Instant now) {
    if (TaskStates.isFinal(memory.getStatus().getState())) return memory;
    var task = new TaskStateBuilder(memory, now);
    task.status().clearPull();
    task.forgetNextAttempts();
    task.enter(TaskInputs.stops(desired) ? TASK_STATE_STOPPING : TASK_STATE_WAITING);
    if (!task.judged() && task.status().getBlockedBy() != CAUSE_ENGINE_UNAVAILABLE) {
      // The task now waits only for the engine.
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
        // Start the grace period anyway, or a signal unknown to the engine would stall the stop.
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
