package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_LEAVING;

import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;

/**
 * The steps that stop a container: leave the ingress, drain, run pre_stop, signal, wait, remove.
 * Each wait is recomputed from the template, so a changed setting also applies to a stop that is
 * under way.
 */
final class StopSequence {
  // The drain is polled, since no event marks the end of a connection that the kernel carries.
  private static final Duration DRAIN_POLL_INTERVAL = Duration.ofMillis(100);

  private StopSequence() {}

  static void begin(TaskCheckpointBuilder task) {
    task.checkpoint.setPhase(CONTAINER_PHASE_LEAVING).setLeaveTime(task.timestamp());
    ContainerHooks.abandon(task);
  }

  static TaskTransition next(
      TaskCheckpointBuilder task, ObservedContainer container, StateMachineInputs inputs) {
    boolean replaced = !container.isRunning() && !inputs.stopRequested();
    task.enter(replaced ? TASK_STATE_WAITING : TASK_STATE_STOPPING);
    if (!container.isRunning() || inputs.desired() == DESIRED_STATE_KILL)
      return task.act(ContainerAction.REMOVE);
    if (!task.checkpoint.hasSignalTime()) {
      Instant drainEnd = drainEnd(task, inputs);
      // A hook's own connections must not make the container look undrained again.
      if (task.checkpoint.hasHook() || !task.now.isBefore(drainEnd))
        return ContainerHooks.beforeSignal(task, inputs)
            .orElseGet(() -> task.act(ContainerAction.SIGNAL));
      boolean polling = !inputs.drained() && container.sockets().isPresent();
      Instant nextPoll = task.now.plus(DRAIN_POLL_INTERVAL);
      return task.waitUntil(polling && nextPoll.isBefore(drainEnd) ? nextPoll : drainEnd);
    }
    Duration grace = ProtoTimes.duration(inputs.template().getTask().getStopGracePeriod());
    Instant killTime = ProtoTimes.instant(task.checkpoint.getSignalTime()).plus(grace);
    task.status().setDue(ProtoTimes.timestamp(killTime));
    return task.now.isBefore(killTime)
        ? task.waitUntil(killTime)
        : task.act(ContainerAction.REMOVE);
  }

  private static Instant drainEnd(TaskCheckpointBuilder task, StateMachineInputs inputs) {
    if (!task.checkpoint.hasRunningTime()) return task.now;
    Instant leaveTime = ProtoTimes.instant(task.checkpoint.getLeaveTime());
    Instant earliest = leaveTime.plus(ProtoTimes.duration(inputs.template().getMinDrain()));
    Instant latest = leaveTime.plus(ProtoTimes.duration(inputs.template().getMaxDrain()));
    return inputs.drained() ? earliest : ProtoTimes.later(earliest, latest);
  }
}
