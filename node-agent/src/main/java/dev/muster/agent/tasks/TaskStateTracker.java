package dev.muster.agent.tasks;

import dev.muster.agent.lifecycle.UpdateOrdering;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;

/**
 * Holds one task's checkpoint, has it saved, and knows which of its statuses may be reported.
 */
final class TaskStateTracker {
  private final JournalWriter journal;
  private TaskCheckpoint memory;
  private long firstChecked = Long.MAX_VALUE;

  TaskStateTracker(JournalWriter journal, TaskCheckpoint memory) {
    this.journal = journal;
    this.memory = memory;
  }

  TaskCheckpoint memory() {
    return memory;
  }

  /**
   * A status from before the agent started is held back until it is checked against the engine.
   */
  boolean reportable(TaskStatus status) {
    return status.getSequence() >= firstChecked;
  }

  /**
   * Stores a checkpoint, which must agree with the engine's latest answer.
   */
  void keep(TaskCheckpoint next, Instant now) {
    if (next.equals(memory) && reportable(next.getStatus())) return;
    memory = UpdateOrdering.numbered(memory, next, now);
    firstChecked = Math.min(firstChecked, memory.getStatus().getSequence());
    journal.changed();
  }
}
