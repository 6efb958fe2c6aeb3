package dev.muster.agent.tasks;

import dev.muster.agent.lifecycle.UpdateOrdering;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;

/** Holds one task's checkpoint, has it saved, and knows which of its statuses may be reported. */
final class TaskStateTracker {
  private final JournalWriter journal;
  private TaskCheckpoint checkpoint;
  private long firstCheckedSequence = Long.MAX_VALUE;

  TaskStateTracker(JournalWriter journal, TaskCheckpoint checkpoint) {
    this.journal = journal;
    this.checkpoint = checkpoint;
  }

  TaskCheckpoint checkpoint() {
    return checkpoint;
  }

  /** A status from before the agent started is held back until it is checked against the engine. */
  boolean isReportable(TaskStatus status) {
    return status.getSequence() >= firstCheckedSequence;
  }

  /** Stores a checkpoint, which must agree with the engine's latest answer. */
  void update(TaskCheckpoint next, Instant now) {
    if (next.equals(checkpoint) && isReportable(next.getStatus())) return;
    checkpoint = UpdateOrdering.withNextSequence(checkpoint, next, now);
    firstCheckedSequence = Math.min(firstCheckedSequence, checkpoint.getStatus().getSequence());
    journal.scheduleWrite();
  }
}
