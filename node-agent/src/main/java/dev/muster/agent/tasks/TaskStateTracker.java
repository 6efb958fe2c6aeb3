package dev.muster.agent.tasks;

import dev.muster.agent.lifecycle.UpdateOrdering;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;

/** One task's memory on its way to the journal, and which of its statuses may be reported. */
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

  /** A status from before the agent's start is held back until the engine has borne it out. */
  boolean reportable(TaskStatus status) {
    return status.getSequence() >= firstChecked;
  }

  /** Takes a memory that agrees with what the engine last said. */
  void keep(TaskCheckpoint next, Instant now) {
    if (next.equals(memory) && reportable(next.getStatus())) return;
    memory = UpdateOrdering.numbered(memory, next, now);
    firstChecked = Math.min(firstChecked, memory.getStatus().getSequence());
    journal.changed();
  }
}
