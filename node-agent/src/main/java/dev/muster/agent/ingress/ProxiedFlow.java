package dev.muster.agent.ingress;

/** A TCP connection, or one client's UDP traffic, for as long as it leads to a task. */
interface ProxiedFlow {
  /** If its task no longer serves its route, the flow leaves as soon as that harms nobody. */
  void leaveIfWithdrawn();

  /** Nothing more may pass. */
  void cut();
}
