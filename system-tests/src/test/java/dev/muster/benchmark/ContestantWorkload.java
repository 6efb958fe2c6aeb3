package dev.muster.benchmark;

/** One contestant's workload in a round. */
record ContestantWorkload(Contestant contestant, Workload workload) {
  void deploy() {
    contestant.deploy(workload);
  }

  void awaitSettled() {
    contestant.awaitSettled(workload);
  }
}
