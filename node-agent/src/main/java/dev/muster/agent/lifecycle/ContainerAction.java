package dev.muster.agent.lifecycle;

/** What can be done to a task's container. Doing any of it twice is harmless. */
public enum ContainerAction {
  /** Make it, with the networks, volumes and folders that it needs. */
  CREATE,
  START,
  /** Gather its {@link ExitDetails}, which are gone once it is removed. */
  EXAMINE,
  /** Send the template's stop signal. */
  SIGNAL,
  /** Kill it if it still runs, keep its log, and remove it. */
  REMOVE
}
