package dev.muster.benchmark;

/** The kind of network that every contestant's containers join. */
enum WorkloadNetwork {
  /**
   * As a stack's services do. It is an overlay for Muster and Swarm, and a user-defined bridge for
   * the others. It stands on every host before any round, as the network of a running stack does.
   */
  OWN,
  DEFAULT_BRIDGE;

  /** The name that an engine knows, for the contestants that make no networks themselves. */
  String bridge() {
    return this == OWN ? "benchmark-bridge" : "bridge";
  }
}
