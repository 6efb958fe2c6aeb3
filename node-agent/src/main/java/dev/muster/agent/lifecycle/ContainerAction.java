package dev.muster.agent.lifecycle;

/** What the agent can do to a task's container. Every action is idempotent. */
public enum ContainerAction {
  /** Create the container, with the networks, volumes and folders that it needs. */
  CREATE,
  START,
  /** Collect the container's {@link ExitDetails}, which are lost once it is removed. */
  EXAMINE,
  /** Have the engine prepare the command of the next hook. It starts once its id is stored. */
  PREPARE_HOOK,
  /** Send the template's stop signal. */
  SIGNAL,
  /** Kill the container if it still runs, archive its log, and remove it. */
  REMOVE
}
