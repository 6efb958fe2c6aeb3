package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_LEAVING;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_STARTED;

import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.HookProgress;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.HookKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * The steps of post_start and pre_stop, which run inside a container, one after the other. The
 * task's runner follows the command that the checkpoint names, and reports its end here.
 */
public final class ContainerHooks {
  private static final int NO_MORE_STEPS = Integer.MAX_VALUE;
  // A container that exits takes its hook down first, and its engine reports the exit only later.
  private static final Duration EXIT_REPORT_DELAY = Duration.ofSeconds(2);

  private ContainerHooks() {}

  /** The kind of hook that the checkpoint's progress is about. */
  public static HookKind kind(TaskCheckpoint checkpoint) {
    return checkpoint.getPhase() == CONTAINER_PHASE_LEAVING
        ? HookKind.PRE_STOP
        : HookKind.POST_START;
  }

  /** As in "post_start[0]". */
  public static String stepName(TaskCheckpoint checkpoint) {
    return kind(checkpoint).stepName(checkpoint.getHook().getIndex());
  }

  public static TaskCheckpoint onPrepared(TaskCheckpoint checkpoint, String execId, Instant now) {
    TaskCheckpoint.Builder next = checkpoint.toBuilder();
    next.getHookBuilder().setExecId(execId).setStartTime(ProtoTimes.timestamp(now));
    return next.build();
  }

  public static TaskCheckpoint onExit(TaskCheckpoint checkpoint, int code, List<String> lastLogs) {
    if (code != 0)
      return withFailure(
          checkpoint,
          failure(checkpoint, "it exited with code " + code)
              .setExitCode(code)
              .addAllLastLogs(lastLogs));
    int next = checkpoint.getHook().getIndex() + 1;
    return checkpoint.toBuilder().setHook(HookProgress.newBuilder().setIndex(next)).build();
  }

  /** The command could not start, ran out of time, or the engine has forgotten it. */
  public static TaskCheckpoint onFailure(
      TaskCheckpoint checkpoint, String reason, List<String> lastLogs) {
    return withFailure(checkpoint, failure(checkpoint, reason).addAllLastLogs(lastLogs));
  }

  /** Begins the time limit anew, since the command may have ended in time while no agent ran. */
  public static TaskCheckpoint onAgentRestarted(TaskCheckpoint checkpoint, Instant now) {
    String execId = checkpoint.getHook().getExecId();
    return execId.isEmpty() ? checkpoint : onPrepared(checkpoint, execId, now);
  }

  /** Fails the command that is under way if it has reached its time limit. */
  public static TaskCheckpoint enforceTimeLimit(
      TaskCheckpoint checkpoint, Template template, List<String> lastLogs, Instant now) {
    if (checkpoint.getHook().getExecId().isEmpty() || now.isBefore(deadline(checkpoint, template)))
      return checkpoint;
    String limit = ProtoTimes.describe(timeLimit(checkpoint, template));
    return onFailure(checkpoint, TaskStates.TIME_LIMIT_REACHED + " of " + limit, lastLogs);
  }

  /** The next step of post_start, or empty once all have succeeded. A failure ends the attempt. */
  static Optional<TaskTransition> afterStart(
      TaskCheckpointBuilder task, ObservedContainer container, StateMachineInputs inputs) {
    if (task.checkpoint.hasRunningTime()) return Optional.empty();
    if (task.checkpoint.getHook().hasFailure()) {
      Problem.Builder failure = task.checkpoint.getHookBuilder().getFailureBuilder();
      if (!failure.hasLastTime()) failure.setLastTime(task.timestamp());
      Instant certain = ProtoTimes.instant(failure.getLastTime()).plus(EXIT_REPORT_DELAY);
      if (task.now.isBefore(certain)) {
        task.status().setRunningHook(stepName(task.checkpoint.build()));
        return Optional.of(task.waitUntil(certain));
      }
      ContainerExitHandler.endAttempt(
          task, inputs.template(), task.checkpoint.getHook().getFailure().toBuilder());
      return Optional.of(StopSequence.next(task, container, inputs));
    }
    if (!hasStep(task, inputs.template())) return Optional.empty();
    task.checkpoint.setPhase(CONTAINER_PHASE_STARTED);
    task.clearEngineBlock();
    task.enter(TASK_STATE_STARTING);
    TaskTransition step = run(task, inputs.template());
    // The reaper must leave the task alone until then.
    if (step.wakeTime().isEmpty()) return Optional.of(step);
    task.status().setDue(ProtoTimes.timestamp(step.wakeTime().get()));
    return Optional.of(task.waitUntil(step.wakeTime().get()));
  }

  /** The next step of pre_stop, or empty once the signal may be sent, as it may after a failure. */
  static Optional<TaskTransition> beforeSignal(
      TaskCheckpointBuilder task, StateMachineInputs inputs) {
    if (task.checkpoint.getHook().hasFailure()) {
      // Otherwise the container is leaving for a problem of its own, which this would hide.
      if (inputs.stopRequested() && !task.hasFinalOutcome()) {
        task.recordProblem(task.checkpoint.getHook().getFailure().toBuilder());
        task.unblock();
      }
      task.checkpoint.setHook(HookProgress.newBuilder().setIndex(NO_MORE_STEPS));
    }
    return hasStep(task, inputs.template())
        ? Optional.of(run(task, inputs.template()))
        : Optional.empty();
  }

  /** Stops following the command, if one runs. It ends with its container. */
  static void abandon(TaskCheckpointBuilder task) {
    task.checkpoint.clearHook();
    task.status().clearRunningHook();
  }

  private static boolean hasStep(TaskCheckpointBuilder task, Template template) {
    TaskCheckpoint checkpoint = task.checkpoint.build();
    return checkpoint.getHook().getIndex() < kind(checkpoint).steps(template.getTask()).size();
  }

  private static TaskTransition run(TaskCheckpointBuilder task, Template template) {
    TaskCheckpoint checkpoint = task.checkpoint.build();
    task.status().setRunningHook(stepName(checkpoint));
    return checkpoint.getHook().getExecId().isEmpty()
        ? task.act(ContainerAction.PREPARE_HOOK)
        : task.waitUntil(deadline(checkpoint, template));
  }

  private static Instant deadline(TaskCheckpoint checkpoint, Template template) {
    return ProtoTimes.instant(checkpoint.getHook().getStartTime())
        .plus(timeLimit(checkpoint, template));
  }

  private static Duration timeLimit(TaskCheckpoint checkpoint, Template template) {
    return kind(checkpoint).timeLimit(template.getServiceLabelsMap(), template.getTask());
  }

  private static Problem.Builder failure(TaskCheckpoint checkpoint, String reason) {
    return ContainerExitHandler.problem(
        CAUSE_HOOK_FAILED, stepName(checkpoint) + " failed: " + reason);
  }

  private static TaskCheckpoint withFailure(TaskCheckpoint checkpoint, Problem.Builder failure) {
    TaskCheckpoint.Builder next = checkpoint.toBuilder();
    next.getHookBuilder().clearExecId().setFailure(failure);
    return next.build();
  }
}
