package dev.muster.agent.ingress;

/** A TCP connection, or one client's UDP traffic, that the proxy relays to a task. */
interface ProxiedFlow {
  /**
   * Leaves the task if it has been withdrawn from this port, as soon as no traffic would be lost.
   */
  void leaveIfWithdrawn();

  /** Disconnects from the task at once. */
  void disconnect();
}
