package dev.muster.agent.lifecycle;

import static dev.muster.agent.lifecycle.ContainerExitHandler.problem;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_STUCK;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Updates a task's checkpoint with the result of an engine call, for results that inspecting the
 * container would not show.
 */
public final class ContainerActionResultHandler {
  private static final Duration RETRY_WAIT = Duration.ofSeconds(1);

  private ContainerActionResultHandler() {}

  /** Starts the grace period only once the signal is sent, so an agent crash cannot shorten it. */
  public static TaskCheckpoint onSignalSent(TaskCheckpoint checkpoint, Instant now) {
    return checkpoint.toBuilder().setSignalTime(ProtoTimes.timestamp(now)).build();
  }

  public static TaskCheckpoint onExamined(
      TaskCheckpoint checkpoint,
      Template template,
      ObservedContainer container,
      ExitDetails details,
      Instant now) {
    var task = new TaskCheckpointBuilder(checkpoint, now);
    ContainerExitHandler.onExamined(task, template, container, details);
    return task.checkpoint.build();
  }

  /**
   * Handles a failed action. The transition has no action; its wake time, if any, is the earliest
   * time to retry.
   */
  public static TaskTransition onActionFailed(
      TaskCheckpoint checkpoint,
      Template template,
      ContainerAction action,
      EngineError error,
      Instant now) {
    var task = new TaskCheckpointBuilder(checkpoint, now);
    return switch (error.kind()) {
      case NO_ANSWER -> onNoAnswer(checkpoint, error.message(), now);
      case IMAGE_GONE -> {
        task.checkpoint.clearPhase();
        task.status().clearImage().setAttempts(task.status().getAttempts() - 1);
        yield task.idle();
      }
      case REFUSED -> onRefused(task, template, action, error.message());
    };
  }

  /** Handles an engine call that got no answer. The call is retried at the wake time. */
  public static TaskTransition onNoAnswer(TaskCheckpoint checkpoint, String message, Instant now) {
    var task = new TaskCheckpointBuilder(checkpoint, now);
    task.checkpoint.clearNextAttemptTime();
    if (task.status().getState() == TaskState.TASK_STATE_RUNNING) task.enter(TASK_STATE_WAITING);
    return retry(task, CAUSE_ENGINE_UNAVAILABLE, message);
  }

  /** While the engine is down the container's state is unknown, so the task is not running. */
  public static TaskCheckpoint onEngineDown(
      TaskCheckpoint checkpoint, DesiredState desired, String message, Instant now) {
    if (TaskStates.isFinal(checkpoint.getStatus().getState())) return checkpoint;
    var task = new TaskCheckpointBuilder(checkpoint, now);
    task.status().clearPull();
    task.clearNextAttemptTimes();
    task.enter(StateMachineInputs.isStop(desired) ? TASK_STATE_STOPPING : TASK_STATE_WAITING);
    if (!task.hasFinalOutcome() && task.status().getBlockedBy() != CAUSE_ENGINE_UNAVAILABLE) {
      // The task now waits only for the engine.
      task.checkpoint.clearNextAttemptTime();
      task.recordProblem(problem(CAUSE_ENGINE_UNAVAILABLE, message));
    }
    return task.checkpoint.build();
  }

  private static TaskTransition onRefused(
      TaskCheckpointBuilder task, Template template, ContainerAction action, String message) {
    return switch (action) {
      case CREATE, START -> {
        ContainerExitHandler.onStartFailed(task, template, message);
        yield task.idle();
      }
      case PREPARE_HOOK ->
          new TaskCheckpointBuilder(
                  ContainerHooks.onFailure(task.checkpoint.build(), message, List.of()), task.now)
              .idle();
      case SIGNAL -> {
        // Start the grace period anyway, or a signal unknown to the engine would stall the stop.
        task.checkpoint.setSignalTime(task.timestamp());
        task.recordProblem(problem(CAUSE_STUCK, message));
        yield task.idle();
      }
      case EXAMINE, REMOVE -> retry(task, CAUSE_STUCK, message);
    };
  }

  private static TaskTransition retry(TaskCheckpointBuilder task, Cause cause, String message) {
    Instant next = task.now.plus(RETRY_WAIT);
    if (!task.hasFinalOutcome())
      task.recordProblem(problem(cause, message).setNextAttemptTime(ProtoTimes.timestamp(next)));
    return task.waitUntil(next);
  }
}
