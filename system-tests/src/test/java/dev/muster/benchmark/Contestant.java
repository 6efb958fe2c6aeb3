package dev.muster.benchmark;

/** A system under comparison, which runs workloads on the three hosts through its HTTP API. */
interface Contestant {
  String name();

  /** Returns when it can use all hosts, and leaves a connection open for the next call. */
  void awaitNodes();

  /** Creates or updates it, and may return before any container runs. */
  void deploy(Workload workload);

  /** Returns when the contestant itself counts the latest deploy as done. */
  void awaitSettled(Workload workload);

  void remove(Workload workload);
}
