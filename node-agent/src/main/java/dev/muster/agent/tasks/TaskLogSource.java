package dev.muster.agent.tasks;

import dev.muster.agent.lifecycle.ObservedContainer;
import java.util.Optional;

/** Gives log and exec requests a task's current container. Older logs are in {@link LogArchive}. */
public interface TaskLogSource {
  /** The task's container, once it has been started. */
  Optional<ObservedContainer> startedContainer();

  /** Whether the task will get no further container. */
  boolean isFinished();

  /** Calls the listener after each change. Run the result to unsubscribe. */
  Runnable watch(Runnable listener);
}
