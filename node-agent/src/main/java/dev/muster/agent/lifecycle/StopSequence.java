package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static dev.muster.protocol.v1.ContainerPhase.CONTAINER_PHASE_LEAVING;

import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;

/**
 * The steps that stop a container: leave the ingress, drain, signal, wait, remove. Each wait is recomputed from the template, so a changed setting also applies to a stop that is under way.
 */
final class StopSequence {
  // The drain is polled, since no event marks the end of a connection that the kernel carries.
  private static final Duration DRAIN_LOOK = Duration.ofMillis(100);

  private StopSequence() {}

  static void begin(TaskStateBuilder task) {
    task.memory.setPhase(CONTAINER_PHASE_LEAVING).setLeaveTime(task.stamp());
  }

  static TaskTransition next(TaskStateBuilder task, ObservedContainer container, TaskInputs facts) {
    boolean replaced = !container.runs() && !facts.toldToStop();
    task.enter(replaced ? TASK_STATE_WAITING : TASK_STATE_STOPPING);
    if (!container.runs() || facts.desired() == DESIRED_STATE_KILL)
      return task.act(ContainerAction.REMOVE);
    if (!task.memory.hasSignalTime()) {
      Instant drainEnd = drainEnd(task, facts);
      if (!task.now.isBefore(drainEnd)) return task.act(ContainerAction.SIGNAL);
      boolean watching = !facts.drained() && container.sockets().isPresent();
      return task.waitUntil(
          watching ? Collections.min(List.of(drainEnd, task.now.plus(DRAIN_LOOK))) : drainEnd);
    }
    Duration grace = ProtoTimes.duration(facts.template().getTask().getStopGracePeriod());
    Instant killTime = ProtoTimes.instant(task.memory.getSignalTime()).plus(grace);
    task.status().setDue(ProtoTimes.timestamp(killTime));
    return task.now.isBefore(killTime)
        ? task.waitUntil(killTime)
        : task.act(ContainerAction.REMOVE);
  }

  private static Instant drainEnd(TaskStateBuilder task, TaskInputs facts) {
    if (!task.memory.hasRunningTime()) return task.now;
    Instant left = ProtoTimes.instant(task.memory.getLeaveTime());
    Instant earliest = left.plus(ProtoTimes.duration(facts.template().getMinDrain()));
    Instant latest = left.plus(ProtoTimes.duration(facts.template().getMaxDrain()));
    return facts.drained() ? earliest : ProtoTimes.later(earliest, latest);
  }
}
