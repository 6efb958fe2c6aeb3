package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_LAUNCHING;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_LEAVING;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_STARTED;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_UNSPECIFIED;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.images.ImagePullState;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Set;

/**
 * Decides each step of a task: wait for the image, create and start a container, stop it, and
 * restart. The task's runner supplies the inputs and performs the actions.
 */
public final class TaskStateMachine {
  // The kernel cannot queue a connection until a program listens, so a task with published ports
  // stays in STARTING until it listens, for at most this long.
  private static final Duration LISTEN_TIMEOUT = Duration.ofSeconds(3);
  private static final Duration LISTEN_POLL_INTERVAL = Duration.ofMillis(25);

  private TaskStateMachine() {}

  /** The checkpoint of a task that has just been assigned. */
  public static TaskCheckpoint initialCheckpoint(String taskId, Instant now) {
    var builder = new TaskCheckpointBuilder(TaskCheckpoint.getDefaultInstance(), now);
    builder.enter(TaskState.TASK_STATE_ASSIGNED).status().setTaskId(taskId);
    return builder.checkpoint.build();
  }

  /** Decides what the task needs next. The same inputs always give the same transition. */
  public static TaskTransition next(TaskCheckpoint checkpoint, StateMachineInputs inputs) {
    var task = new TaskCheckpointBuilder(checkpoint, inputs.now());
    if (TaskStates.isFinal(checkpoint.getStatus().getState())) {
      // A finished task has a container only if a create completed after its deadline.
      return inputs.container().isPresent() ? task.act(ContainerAction.REMOVE) : task.idle();
    }
    inputs.container().ifPresent(container -> adopt(task, container));
    task.status().clearRunningHook();
    return switch (task.checkpoint.getPhase()) {
      case CONTAINER_PHASE_UNSPECIFIED, UNRECOGNIZED -> withoutContainer(task, inputs);
      case CONTAINER_PHASE_LAUNCHING, CONTAINER_PHASE_STARTED -> withContainer(task, inputs);
      case CONTAINER_PHASE_LEAVING -> whileLeaving(task, inputs);
    };
  }

  /** Whether the container may receive traffic. */
  public static boolean isServing(TaskCheckpoint checkpoint, ObservedContainer container) {
    return checkpoint.getPhase() == CONTAINER_PHASE_STARTED
        && checkpoint.hasRunningTime()
        && container.state() == ObservedContainer.State.HEALTHY;
  }

  /** Whether the task may still get another container. */
  public static boolean mayCreate(TaskCheckpoint checkpoint, DesiredState desired) {
    return !StateMachineInputs.isStop(desired)
        && !TaskStates.isFinal(checkpoint.getStatus().getState())
        && !TaskStates.isFinal(checkpoint.getOutcome());
  }

  /** Whether the next decision may depend on the container's sockets, which are costly to read. */
  public static boolean needsSockets(
      TaskCheckpoint checkpoint, DesiredState desired, Template template) {
    return StateMachineInputs.isStop(desired)
        || checkpoint.getPhase() == CONTAINER_PHASE_LEAVING
        || (template.getRoutesCount() > 0 && !checkpoint.hasRunningTime());
  }

  static void adopt(TaskCheckpointBuilder task, ObservedContainer container) {
    if (task.checkpoint.getPhase() == CONTAINER_PHASE_UNSPECIFIED) {
      task.checkpoint.setPhase(CONTAINER_PHASE_LAUNCHING);
    }
    task.status()
        .setContainerId(container.id())
        .setAttempts(Math.max(task.status().getAttempts(), container.attempt()))
        .clearUnnamedVolumes()
        .putAllUnnamedVolumes(container.unnamedVolumes())
        .clearPull();
  }

  private static TaskTransition withoutContainer(
      TaskCheckpointBuilder task, StateMachineInputs inputs) {
    if (inputs.stopRequested()) {
      task.unblock();
      task.status().clearPull();
      return task.enter(TASK_STATE_STOPPED).idle();
    }
    task.clearEngineBlock();
    if (!applyPullState(task, inputs.image().orElseThrow())) return task.idle();
    if (inputs.desired() != DESIRED_STATE_RUN) {
      task.unblock();
      return task.enter(TASK_STATE_PREPARED).idle();
    }
    Instant due = ProtoTimes.instant(task.checkpoint.getNextAttemptTime());
    if (task.now.isBefore(due)) return task.enter(TASK_STATE_WAITING).waitUntil(due);
    task.checkpoint.setPhase(CONTAINER_PHASE_LAUNCHING).clearNextAttemptTime();
    task.status().setAttempts(task.status().getAttempts() + 1);
    task.clearNextAttemptTimes();
    return task.enter(TASK_STATE_STARTING).act(ContainerAction.CREATE);
  }

  /** Copies the pull's state into the status. Returns whether the image is present. */
  private static boolean applyPullState(TaskCheckpointBuilder task, ImagePullState image) {
    image.problemReports().forEach(task::mergePullProblem);
    task.status().clearPull();
    if (image.phase() == ImagePullState.Phase.PRESENT) {
      if (task.isBlockedByPull()) task.unblock();
      task.status().setImage(image.image());
      return true;
    }
    if (image.blockedBy() != Cause.CAUSE_UNSPECIFIED) task.status().setBlockedBy(image.blockedBy());
    if (image.progress().getTotalBytes() > 0) task.status().setPull(image.progress());
    task.enter(
        image.phase() == ImagePullState.Phase.WAITING ? TASK_STATE_WAITING : TASK_STATE_PULLING);
    return false;
  }

  private static TaskTransition withContainer(
      TaskCheckpointBuilder task, StateMachineInputs inputs) {
    if (inputs.stopRequested()) {
      StopSequence.begin(task);
      task.unblock();
      return whileLeaving(task, inputs);
    }
    if (inputs.container().isEmpty()) {
      if (task.status().getContainerId().isEmpty()) {
        if (!applyPullState(task, inputs.image().orElseThrow())) return task.idle();
        return task.enter(TASK_STATE_STARTING).act(ContainerAction.CREATE);
      }
      ContainerExitHandler.onContainerVanished(task, inputs.template());
      return whileLeaving(task, inputs);
    }
    ObservedContainer container = inputs.container().get();
    return switch (container.state()) {
      case CREATED -> task.enter(TASK_STATE_STARTING).act(ContainerAction.START);
      case CHECKING, HEALTHY ->
          ContainerHooks.afterStart(task, container, inputs)
              .orElseGet(() -> afterHooks(task, container, inputs));
      case UNHEALTHY, EXITED -> task.act(ContainerAction.EXAMINE);
    };
  }

  private static TaskTransition afterHooks(
      TaskCheckpointBuilder task, ObservedContainer container, StateMachineInputs inputs) {
    if (container.state() == ObservedContainer.State.CHECKING)
      return whileChecking(task, container);
    return isWaitingToListen(task, container, inputs)
        ? task.enter(TASK_STATE_STARTING).waitUntil(task.now.plus(LISTEN_POLL_INTERVAL))
        : whileRunning(task, container);
  }

  private static boolean isWaitingToListen(
      TaskCheckpointBuilder task, ObservedContainer container, StateMachineInputs inputs) {
    Set<Integer> targets =
        inputs.template().getRoutesList().stream()
            .filter(port -> port.getProtocol() != PROTOCOL_UDP)
            .map(Port::getTarget)
            .collect(toSet());
    return !task.checkpoint.hasRunningTime()
        && !targets.isEmpty()
        && task.now.isBefore(container.startTime().plus(LISTEN_TIMEOUT))
        && container
            .sockets()
            .filter(sockets -> Collections.disjoint(sockets.listening(), targets))
            .isPresent();
  }

  private static TaskTransition whileChecking(
      TaskCheckpointBuilder task, ObservedContainer container) {
    task.checkpoint.setPhase(CONTAINER_PHASE_STARTED);
    task.clearEngineBlock();
    task.enter(TASK_STATE_STARTING)
        .status()
        .setDue(ProtoTimes.timestamp(container.startTime().plus(container.healthTimeout())))
        .clearPorts()
        .addAllPorts(container.ports());
    return task.idle();
  }

  private static TaskTransition whileRunning(
      TaskCheckpointBuilder task, ObservedContainer container) {
    task.checkpoint.setPhase(CONTAINER_PHASE_STARTED);
    if (!task.checkpoint.hasRunningTime()) task.checkpoint.setRunningTime(task.timestamp());
    task.enter(TASK_STATE_RUNNING).unblock();
    TaskStatus.Builder status = task.status();
    status.setSince(task.checkpoint.getRunningTime()).clearPorts().addAllPorts(container.ports());
    if (!status.hasFirstRunningTime()) status.setFirstRunningTime(task.timestamp());
    if (status.getFailures() == 0) return task.idle();
    Instant resetTime =
        ProtoTimes.instant(task.checkpoint.getRunningTime())
            .plus(ContainerExitHandler.FAILURE_RESET_TIME);
    if (task.now.isBefore(resetTime)) return task.waitUntil(resetTime);
    status.clearFailures();
    return task.idle();
  }

  private static TaskTransition whileLeaving(
      TaskCheckpointBuilder task, StateMachineInputs inputs) {
    if (inputs.container().isPresent())
      return StopSequence.next(task, inputs.container().get(), inputs);
    task.checkpoint.clearPhase().clearRunningTime().clearLeaveTime().clearSignalTime();
    task.status().clearContainerId().clearPorts().clearDue();
    ContainerHooks.abandon(task);
    if (!TaskStates.isFinal(task.checkpoint.getOutcome())) return withoutContainer(task, inputs);
    return task.enter(task.checkpoint.getOutcome()).idle();
  }
}
