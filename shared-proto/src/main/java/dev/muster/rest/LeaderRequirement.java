package dev.muster.rest;

/** How much a call depends on the leader, which decides the gateway that serves it. */
public enum LeaderRequirement {
  /** Needs no leader: the call is about this gateway or this host. */
  LOCAL,
  /** Without a leader, the call may be answered from the local view and marked as stale. */
  READ,
  /** Like READ, but never forwarded, because this host's engine supplies part of the response. */
  READ_HERE,
  /** Changes nothing, but only the leader can answer. */
  WATCH,
  /** May change the cluster, so only the leader serves it and a client never sends it twice. */
  CHANGE,
  /** An agent's call. The agent should try another gateway rather than wait for an election. */
  AGENT
}
