package dev.muster.agent.tasks;

import dev.muster.agent.lifecycle.ObservedContainer;
import java.util.Optional;

/** Where an assigned task's present output can be found. The rest is in the {@link LogArchive}. */
public interface TaskLogSource {
  /** Its container, once that has been started. */
  Optional<ObservedContainer> startedContainer();

  /** No container will follow. */
  boolean over();

  /** Calls the listener after each change, until the result is run. */
  Runnable watch(Runnable listener);
}
