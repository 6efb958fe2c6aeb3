package dev.muster.model.restore;

import static dev.muster.model.change.EventBuilders.nodeEvent;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.VersionedRecord;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.store.v1.NodeRecord;
import java.util.stream.Stream;

/** Turns the state in a backup into the initial state of the restored cluster. */
public final class BackupRestorer {
  private BackupRestorer() {}

  public static ClusterView view(LedgerSnapshot state) {
    var view = new ClusterView();
    view.reset(
        state.getIndex(),
        state.getRecordsList().stream()
            .map(
                stored ->
                    new VersionedRecord(stored.getKey(), stored.getEntry(), stored.getVersion()))
            .toList());
    return view;
  }

  /** Starts a new cluster generation, with this node as the only manager. */
  public static void beginGeneration(Proposal proposal, String managerId, String source) {
    ClusterView view = proposal.view();
    ClusterRecord cluster = view.find(RecordKind.CLUSTER, "").orElseThrow();
    proposal.put(
        RecordKind.CLUSTER,
        cluster.toBuilder()
            // Using the clock gives a second restore of the same backup a later generation.
            .setGeneration(Math.max(cluster.getGeneration() + 1, proposal.now().getEpochSecond()))
            .clearChangedServices()
            .clearNewNodes()
            .clearAwaitedNodes()
            .addAllAwaitedNodes(view.nodes().stream().map(NodeView::id).toList())
            .build());
    // A node that was down at the backup may be up by now, so wait for it like any other.
    for (NodeRecord node : view.all(RecordKind.NODE)) {
      NodeRecord.Builder reset = node.toBuilder().clearContact().clearDownTime();
      proposal.put(RecordKind.NODE, reset.setManager(node.getId().equals(managerId)).build());
    }
    Stream.of(RecordKind.MANAGER, RecordKind.LEASE, RecordKind.SWEEP, RecordKind.JOIN_KEY)
        .forEach(kind -> deleteAll(proposal, kind));
    proposal.record(
        nodeEvent(view.nodeName(managerId), "restored", "the cluster was restored from " + source));
  }

  private static <T> void deleteAll(Proposal proposal, RecordKind<T> kind) {
    proposal.view().all(kind).forEach(value -> proposal.delete(kind, kind.name(value)));
  }
}
