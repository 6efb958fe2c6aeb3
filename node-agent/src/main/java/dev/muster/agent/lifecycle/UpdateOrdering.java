package dev.muster.agent.lifecycle;

import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;

/** Which of two assignments, or of two statuses, is the later one. */
public final class UpdateOrdering {
  private static final Comparator<Position> OLDER_FIRST =
      Comparator.comparingLong(Position::getGeneration).thenComparingLong(Position::getIndex);

  private UpdateOrdering() {}

  /** Whether assignments at the given position are older than those that the node holds. */
  public static boolean outdated(Position given, Position held) {
    return OLDER_FIRST.compare(given, held) < 0;
  }

  /** Whether the container must be looked at again before anything is decided on these orders. */
  public static boolean needsLook(TaskAssignment held, TaskAssignment given) {
    // Connections may have come since the last look, up to the moment that the last node let go.
    return held.getRouted() != given.getRouted()
        || held.getDesired() != given.getDesired()
        || !held.getQueryTime().equals(given.getQueryTime());
  }

  /**
   * Whether a task whose call to the engine is still under way answers the reaper without waiting
   * for it. That call may be what it is stuck in.
   */
  public static boolean answersAtOnce(TaskAssignment given, TaskCheckpoint memory) {
    return !given.getQueryTime().equals(memory.getStatus().getQueryTime())
        && memory.getStatus().getState() != TaskState.TASK_STATE_RUNNING;
  }

  /** The memory, marked as no older than the reaper's last query about the task. */
  public static TaskCheckpoint answering(TaskAssignment task, TaskCheckpoint memory) {
    if (task.getQueryTime().equals(memory.getStatus().getQueryTime())) return memory;
    return memory.toBuilder()
        .setStatus(memory.getStatus().toBuilder().setQueryTime(task.getQueryTime()))
        .build();
  }

  /** The next memory, with a greater sequence if its status has changed. */
  public static TaskCheckpoint numbered(TaskCheckpoint before, TaskCheckpoint next, Instant now) {
    if (next.getStatus().equals(before.getStatus())) return next;
    // Following the clock keeps the sequence growing even if the journal is lost.
    long sequence =
        Math.max(
            before.getStatus().getSequence() + 1, ChronoUnit.MICROS.between(Instant.EPOCH, now));
    return next.toBuilder().setStatus(next.getStatus().toBuilder().setSequence(sequence)).build();
  }
}
