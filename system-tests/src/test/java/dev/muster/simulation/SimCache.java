package dev.muster.simulation;

import dev.muster.model.view.ClusterView;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Models the Hazelcast cache of agents' reports, which delivers them in order but with any delay.
 */
final class SimCache {
  /** Each changes a view that reads it. */
  final List<Consumer<ClusterView>> feed = new ArrayList<>();

  private final Simulation sim;
  private int intactFrom;

  SimCache(Simulation sim) {
    this.sim = sim;
  }

  /** Where a new reader begins. */
  int intactFrom() {
    return intactFrom;
  }

  void share(TaskStatus status) {
    add(view -> view.observe(status));
  }

  void share(NodeStatus status) {
    add(view -> view.observe(status));
  }

  /** Loses all that it holds, until the gateways notice. */
  void wipe() {
    add(view -> view.retainReports(Set.of(), Set.of()));
    intactFrom = feed.size();
    sim.managers.forEach(manager -> manager.gateway.shareAgain());
  }

  private void add(Consumer<ClusterView> change) {
    feed.add(change);
    sim.replicas().forEach(SimReplica::reportsChanged);
  }
}
