package dev.muster.agent.tasks;

import dev.muster.agent.lifecycle.Container;
import java.util.Optional;

/** Where an assigned task's present output can be found. The rest is in the {@link LogArchive}. */
public interface TaskOutput {
  /** Its container, once that has been started. */
  Optional<Container> startedContainer();

  /** No container will follow. */
  boolean over();

  /** Calls the listener after each change, until the result is run. */
  Runnable watch(Runnable listener);
}
