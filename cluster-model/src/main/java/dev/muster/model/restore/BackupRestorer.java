package dev.muster.model.restore;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ACCESS;
import static dev.muster.model.change.EventBuilders.nodeEvent;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Credential;
import dev.muster.model.access.UserCertificateChecker;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.command.EncryptionReconciler;
import dev.muster.model.command.NetworkSettingsChanges;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.run.ScheduledRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.VersionedRecord;
import dev.muster.model.volume.VolumeMoveReconciler;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.store.v1.NodeRecord;
import java.time.temporal.ChronoUnit;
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

  /**
   * Starts a new cluster generation, with this node as the only manager. Of the other nodes and the
   * credentials, only those that the choices keep are left. Another host may have had the manager's
   * identity, so the caller must give it a new certificate.
   */
  public static void beginGeneration(
      Proposal proposal, String managerId, RestoreChoices choices, String source) {
    ScheduledRuns.passOverAll(proposal);
    VolumeMoveReconciler.failAll(proposal);
    ClusterView view = proposal.view();
    Timestamp now = ProtoTimes.timestamp(proposal.now().truncatedTo(ChronoUnit.SECONDS));
    for (NodeRecord node : view.all(RecordKind.NODE)) {
      // A node that was down at the backup may be up by now, so wait for it like any other.
      NodeRecord.Builder reset = node.toBuilder().clearContact().clearDownTime().setManager(false);
      if (node.getId().equals(managerId)) {
        proposal.put(RecordKind.NODE, reset.setManager(true).setTakeoverTime(now).build());
      } else if (choices.of(node) == RestoreChoices.Decision.KEEP) {
        proposal.put(RecordKind.NODE, reset.build());
      } else {
        NodeAdminChanges.lockOut(proposal, node);
      }
    }
    revokeCredentials(proposal, choices, now);
    ClusterRecord cluster = view.find(RecordKind.CLUSTER, "").orElseThrow();
    proposal.put(
        RecordKind.CLUSTER,
        cluster.toBuilder()
            // Using the clock gives a second restore of the same backup a later generation.
            .setGeneration(Math.max(cluster.getGeneration() + 1, now.getSeconds()))
            .clearChangedServices()
            .clearNewNodes()
            .clearWaitingNodes()
            .clearAdmittedNodes()
            .setHoldsUnknownNodes(!choices.keepsNewerNodes())
            .clearAwaitedNodes()
            .addAllAwaitedNodes(
                proposal.all(RecordKind.NODE).stream().map(NodeRecord::getId).toList())
            .clearFormerGateways()
            .build());
    FormerGateways.add(proposal, FormerGateways.of(view, proposal.now()));
    EncryptionReconciler.forgetKeys(proposal);
    NetworkSettingsChanges.switchOnIfOff(proposal);
    Stream.of(RecordKind.MANAGER, RecordKind.LEASE, RecordKind.SWEEP, RecordKind.JOIN_KEY)
        .forEach(kind -> deleteAll(proposal, kind));
    proposal.record(
        nodeEvent(view.nodeName(managerId), "restored", "the cluster was restored from " + source));
  }

  private static void revokeCredentials(Proposal proposal, RestoreChoices choices, Timestamp now) {
    for (AccessRecord stored : proposal.view().all(RecordKind.ACCESS)) {
      Credential credential = stored.getCredential();
      if (credential.getFounder() || choices.of(credential) == RestoreChoices.Decision.KEEP)
        continue;
      proposal.delete(RecordKind.ACCESS, credential.getName());
      proposal.record(EventBuilders.of(EVENT_KIND_ACCESS, "revoked", credential.getName()));
    }
    if (choices.keepsFounder()) return;
    Credential.Builder founder =
        new UserCertificateChecker(proposal.view()).founder().toBuilder().setRevokeTime(now);
    proposal.put(RecordKind.ACCESS, AccessRecord.newBuilder().setCredential(founder).build());
    proposal.record(EventBuilders.of(EVENT_KIND_ACCESS, "revoked", founder.getName()));
  }

  private static <T> void deleteAll(Proposal proposal, RecordKind<T> kind) {
    proposal.view().all(kind).forEach(value -> proposal.delete(kind, kind.name(value)));
  }
}
