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

import dev.muster.agent.images.ImageState;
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
 * Decides each step of a task: wait for the image, create and start a container, stop it, and restart. The task's runner supplies the inputs and performs the actions.
 */
public final class TaskStateMachine {
  // The kernel cannot queue a connection until a program listens, so a task with published ports
  // stays in STARTING until it listens, for at most this long.
  private static final Duration LISTEN_PATIENCE = Duration.ofSeconds(3);
  private static final Duration LISTEN_LOOK = Duration.ofMillis(25);

  private TaskStateMachine() {}

  /**
   * The checkpoint of a task that has just been assigned.
   */
  public static TaskCheckpoint begin(String taskId, Instant now) {
    var draft = new TaskStateBuilder(TaskCheckpoint.getDefaultInstance(), now);
    draft.enter(TaskState.TASK_STATE_ASSIGNED).status().setTaskId(taskId);
    return draft.memory.build();
  }

  /**
   * Decides what the task needs next. The same inputs always give the same transition.
   */
  public static TaskTransition next(TaskCheckpoint memory, TaskInputs facts) {
    var task = new TaskStateBuilder(memory, facts.now());
    if (TaskStates.isFinal(memory.getStatus().getState())) {
      // A finished task has a container only if a create completed after its deadline.
      return facts.container().isPresent() ? task.act(ContainerAction.REMOVE) : task.rest();
    }
    facts.container().ifPresent(container -> adopt(task, container));
    return switch (task.memory.getPhase()) {
      case CONTAINER_PHASE_UNSPECIFIED, UNRECOGNIZED -> withoutContainer(task, facts);
      case CONTAINER_PHASE_LAUNCHING, CONTAINER_PHASE_STARTED -> withContainer(task, facts);
      case CONTAINER_PHASE_LEAVING -> leaving(task, facts);
    };
  }

  /**
   * Whether the container may receive traffic.
   */
  public static boolean serves(TaskCheckpoint memory, ObservedContainer container) {
    return memory.getPhase() == CONTAINER_PHASE_STARTED
        && memory.hasRunningTime()
        && container.state() == ObservedContainer.State.HEALTHY;
  }

  /**
   * Whether the task may still get another container.
   */
  public static boolean mayCreate(TaskCheckpoint memory, DesiredState desired) {
    return !TaskInputs.stops(desired)
        && !TaskStates.isFinal(memory.getStatus().getState())
        && !TaskStates.isFinal(memory.getOutcome());
  }

  /**
   * Whether the next decision may depend on the container's sockets, which are costly to read.
   */
  public static boolean watchesSockets(
      TaskCheckpoint memory, DesiredState desired, Template template) {
    return TaskInputs.stops(desired)
        || memory.getPhase() == CONTAINER_PHASE_LEAVING
        || (template.getRoutesCount() > 0 && !memory.hasRunningTime());
  }

  static void adopt(TaskStateBuilder task, ObservedContainer container) {
    if (task.memory.getPhase() == CONTAINER_PHASE_UNSPECIFIED) {
      task.memory.setPhase(CONTAINER_PHASE_LAUNCHING);
    }
    task.status()
        .setContainerId(container.id())
        .setAttempts(Math.max(task.status().getAttempts(), container.attempt()))
        .clearUnnamedVolumes()
        .putAllUnnamedVolumes(container.unnamedVolumes())
        .clearPull();
  }

  private static TaskTransition withoutContainer(TaskStateBuilder task, TaskInputs facts) {
    if (facts.toldToStop()) {
      task.unblock();
      task.status().clearPull();
      return task.enter(TASK_STATE_STOPPED).rest();
    }
    task.engineAnswers();
    if (!followPull(task, facts.image().orElseThrow())) return task.rest();
    if (facts.desired() != DESIRED_STATE_RUN) {
      task.unblock();
      return task.enter(TASK_STATE_PREPARED).rest();
    }
    Instant due = ProtoTimes.instant(task.memory.getNextAttemptTime());
    if (task.now.isBefore(due)) return task.enter(TASK_STATE_WAITING).waitUntil(due);
    task.memory.setPhase(CONTAINER_PHASE_LAUNCHING).clearNextAttemptTime();
    task.status().setAttempts(task.status().getAttempts() + 1);
    task.forgetNextAttempts();
    return task.enter(TASK_STATE_STARTING).act(ContainerAction.CREATE);
  }

  /**
   * Copies the pull's state into the status. Returns whether the image is present.
   */
  private static boolean followPull(TaskStateBuilder task, ImageState image) {
    image.troubles().forEach(task::share);
    task.status().clearPull();
    if (image.phase() == ImageState.Phase.PRESENT) {
      if (task.blockedByShared()) task.unblock();
      task.status().setImage(image.image());
      return true;
    }
    if (image.blockedBy() != Cause.CAUSE_UNSPECIFIED) task.status().setBlockedBy(image.blockedBy());
    if (image.progress().getTotalBytes() > 0) task.status().setPull(image.progress());
    task.enter(image.phase() == ImageState.Phase.WAITING ? TASK_STATE_WAITING : TASK_STATE_PULLING);
    return false;
  }

  private static TaskTransition withContainer(TaskStateBuilder task, TaskInputs facts) {
    if (facts.toldToStop()) {
      StopSequence.begin(task);
      task.unblock();
      return leaving(task, facts);
    }
    if (facts.container().isEmpty()) {
      if (task.status().getContainerId().isEmpty()) {
        if (!followPull(task, facts.image().orElseThrow())) return task.rest();
        return task.enter(TASK_STATE_STARTING).act(ContainerAction.CREATE);
      }
      ExitHandler.vanished(task, facts.template());
      return leaving(task, facts);
    }
    ObservedContainer container = facts.container().get();
    return switch (container.state()) {
      case CREATED -> task.enter(TASK_STATE_STARTING).act(ContainerAction.START);
      case CHECKING -> checking(task, container);
      case HEALTHY ->
          aboutToListen(task, container, facts)
              ? task.enter(TASK_STATE_STARTING).waitUntil(task.now.plus(LISTEN_LOOK))
              : running(task, container);
      case UNHEALTHY, EXITED -> task.act(ContainerAction.EXAMINE);
    };
  }

  private static boolean aboutToListen(
      TaskStateBuilder task, ObservedContainer container, TaskInputs facts) {
    Set<Integer> targets =
        facts.template().getRoutesList().stream()
            .filter(port -> port.getProtocol() != PROTOCOL_UDP)
            .map(Port::getTarget)
            .collect(toSet());
    return !task.memory.hasRunningTime()
        && !targets.isEmpty()
        && task.now.isBefore(container.startTime().plus(LISTEN_PATIENCE))
        && container
            .sockets()
            .filter(sockets -> Collections.disjoint(sockets.listening(), targets))
            .isPresent();
  }

  private static TaskTransition checking(TaskStateBuilder task, ObservedContainer container) {
    task.memory.setPhase(CONTAINER_PHASE_STARTED);
    task.engineAnswers();
    task.enter(TASK_STATE_STARTING)
        .status()
        .setDue(ProtoTimes.timestamp(container.startTime().plus(container.healthLimit())))
        .clearPorts()
        .addAllPorts(container.ports());
    return task.rest();
  }

  private static TaskTransition running(TaskStateBuilder task, ObservedContainer container) {
    task.memory.setPhase(CONTAINER_PHASE_STARTED);
    if (!task.memory.hasRunningTime()) task.memory.setRunningTime(task.stamp());
    task.enter(TASK_STATE_RUNNING).unblock();
    TaskStatus.Builder status = task.status();
    status.setSince(task.memory.getRunningTime()).clearPorts().addAllPorts(container.ports());
    if (!status.hasFirstRunningTime()) status.setFirstRunningTime(task.stamp());
    if (status.getFailures() == 0) return task.rest();
    Instant proven =
        ProtoTimes.instant(task.memory.getRunningTime()).plus(RestartPolicyEvaluator.GOOD_RUN);
    if (task.now.isBefore(proven)) return task.waitUntil(proven);
    status.clearFailures();
    return task.rest();
  }

  private static TaskTransition leaving(TaskStateBuilder task, TaskInputs facts) {
    if (facts.container().isPresent())
      return StopSequence.next(task, facts.container().get(), facts);
    task.memory.clearPhase().clearRunningTime().clearLeaveTime().clearSignalTime();
    task.status().clearContainerId().clearPorts().clearDue();
    if (!TaskStates.isFinal(task.memory.getOutcome())) return withoutContainer(task, facts);
    return task.enter(task.memory.getOutcome()).rest();
  }
}
