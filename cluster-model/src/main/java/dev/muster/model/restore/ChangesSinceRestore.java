package dev.muster.model.restore;

import static dev.muster.model.view.RecordKind.CLUSTER;

import dev.muster.model.view.Proposal;
import dev.muster.store.v1.ClusterRecord;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Records which services and nodes have changed since a restore, so that {@link RestoreReconciler}
 * does not undo those changes when a node reports its older assignments.
 */
public final class ChangesSinceRestore {
  // A node from before the restore may return at any time, so the lists never expire. They drop
  // their oldest names instead.
  private static final int NAMES_KEPT = 1000;

  private ChangesSinceRestore() {}

  /** Records that a user has deployed, changed or removed the service. */
  public static void recordServiceChanged(Proposal proposal, String service) {
    ClusterRecord.Builder cluster = restoredCluster(proposal).orElse(null);
    if (cluster == null || cluster.getChangedServicesList().contains(service)) return;
    List<String> services = appendBounded(cluster.getChangedServicesList(), service);
    proposal.put(CLUSTER, cluster.clearChangedServices().addAllChangedServices(services).build());
  }

  /** Records that the node joined after the restore, and so has no earlier tasks to report. */
  public static void recordNodeJoined(Proposal proposal, String nodeId) {
    ClusterRecord.Builder cluster = restoredCluster(proposal).orElse(null);
    if (cluster == null) return;
    List<String> nodes = appendBounded(cluster.getNewNodesList(), nodeId);
    proposal.put(CLUSTER, cluster.clearNewNodes().addAllNewNodes(nodes).build());
  }

  private static Optional<ClusterRecord.Builder> restoredCluster(Proposal proposal) {
    return proposal
        .find(CLUSTER, "")
        .filter(cluster -> cluster.getGeneration() > 1)
        .map(ClusterRecord::toBuilder);
  }

  private static List<String> appendBounded(List<String> names, String name) {
    return Stream.concat(names.stream(), Stream.of(name))
        .skip(Math.max(0, names.size() + 1 - NAMES_KEPT))
        .toList();
  }
}
