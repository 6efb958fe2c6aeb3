package dev.muster.model.restore;

import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.ClusterRecord;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Notes what is newer than a restore, so that no node's memory from before it can undo that. */
public final class ChangesSinceRestore {
  // A node from before may return at any time, so the oldest names give way and not the list.
  private static final int NAMES_KEPT = 1000;

  private ChangesSinceRestore() {}

  /** A user has deployed, changed or removed it. */
  public static void decided(Proposal proposal, String service) {
    restored(proposal)
        .filter(cluster -> !cluster.getDecidedServicesList().contains(service))
        .ifPresent(
            cluster ->
                proposal.put(
                    RecordKind.CLUSTER,
                    cluster.toBuilder()
                        .clearDecidedServices()
                        .addAllDecidedServices(with(cluster.getDecidedServicesList(), service))
                        .build()));
  }

  /** It is new to the cluster, and so has nothing to tell. */
  public static void admitted(Proposal proposal, String nodeId) {
    restored(proposal)
        .ifPresent(
            cluster ->
                proposal.put(
                    RecordKind.CLUSTER,
                    cluster.toBuilder()
                        .clearAdmittedNodes()
                        .addAllAdmittedNodes(with(cluster.getAdmittedNodesList(), nodeId))
                        .build()));
  }

  private static Optional<ClusterRecord> restored(Proposal proposal) {
    return proposal.find(RecordKind.CLUSTER, "").filter(cluster -> cluster.getGeneration() > 1);
  }

  private static List<String> with(List<String> names, String name) {
    return Stream.concat(names.stream(), Stream.of(name))
        .skip(Math.max(0, names.size() + 1 - NAMES_KEPT))
        .toList();
  }
}
