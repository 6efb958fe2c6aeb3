package dev.muster.benchmark;

import dev.muster.lab.Host;
import java.util.Optional;

/**
 * Copies of one container.
 *
 * @param version a change of it replaces every container
 * @param host the only one that may run them; without it they spread
 * @param watched whether an update watches new containers for the contestant's default time
 */
record Workload(String name, int replicas, int version, Optional<Host> host, boolean watched) {
  /** Every contestant puts the workload's name in this label of its containers. */
  static final String LABEL = "benchmark.workload";

  static Workload of(String name, int replicas) {
    return new Workload(name, replicas, 1, Optional.empty(), true);
  }

  Workload on(Host only) {
    return new Workload(name, replicas, version, Optional.of(only), watched);
  }

  Workload unwatched() {
    return new Workload(name, replicas, version, host, false);
  }

  Workload inVersion(int number) {
    return new Workload(name, replicas, number, host, watched);
  }
}
