package dev.muster.agent.lifecycle;

import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;

/** Rules that keep assignments and statuses in order, so that nobody acts on a stale one. */
public final class StaleMessageRules {
  private static final Comparator<Position> OLDER_FIRST =
      Comparator.comparingLong(Position::getGeneration).thenComparingLong(Position::getIndex);

  private StaleMessageRules() {}

  /** Whether assignments at the given position are older than those that the node holds. */
  public static boolean isOutdated(Position incoming, Position current) {
    return OLDER_FIRST.compare(incoming, current) < 0;
  }

  /** Whether the new assignment requires inspecting the container again before any decision. */
  public static boolean needsInspect(TaskAssignment current, TaskAssignment incoming) {
    // Connections may have arrived between the last inspection and the moment that the last node
    // stopped routing to the task.
    return current.getRouted() != incoming.getRouted()
        || current.getDesired() != incoming.getDesired()
        || !current.getQueryTime().equals(incoming.getQueryTime());
  }

  /**
   * Whether to answer the reaper's query about a task without waiting for the engine call under
   * way. That call may be the very thing that the task is stuck in.
   */
  public static boolean shouldAnswerQueryNow(TaskAssignment incoming, TaskCheckpoint checkpoint) {
    return !incoming.getQueryTime().equals(checkpoint.getStatus().getQueryTime())
        && checkpoint.getStatus().getState() != TaskState.TASK_STATE_RUNNING;
  }

  /** Echoes the reaper's last query time in the status, to show that the status is no older. */
  public static TaskCheckpoint withQueryTime(TaskAssignment task, TaskCheckpoint checkpoint) {
    if (task.getQueryTime().equals(checkpoint.getStatus().getQueryTime())) return checkpoint;
    return checkpoint.toBuilder()
        .setStatus(checkpoint.getStatus().toBuilder().setQueryTime(task.getQueryTime()))
        .build();
  }

  /** Returns the next checkpoint, with a higher sequence number if its status has changed. */
  public static TaskCheckpoint withNextSequence(
      TaskCheckpoint before, TaskCheckpoint next, Instant now) {
    if (next.getStatus().equals(before.getStatus())) return next;
    // Following the clock keeps the sequence growing even if the journal is lost.
    long sequence =
        Math.max(
            before.getStatus().getSequence() + 1, ChronoUnit.MICROS.between(Instant.EPOCH, now));
    return next.toBuilder().setStatus(next.getStatus().toBuilder().setSequence(sequence)).build();
  }
}
