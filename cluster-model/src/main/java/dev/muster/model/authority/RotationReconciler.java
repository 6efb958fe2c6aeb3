package dev.muster.model.authority;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ACCESS;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_RENEWING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_SWITCHING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_UNSPECIFIED;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.RotationStage;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.command.ManagerRoleChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.AuthorityRecord;
import dev.muster.store.v1.ContentRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Decides the next step of a rotation that is under way. The leader runs it until none is. */
public final class RotationReconciler {
  /**
   * Time for a manager's other processes, and commands that are starting, to read its new files.
   */
  static final Duration MIN_STAGE_TIME = Duration.ofSeconds(2);

  private static final int RESEAL_BATCH_BYTES = 2 << 20;
  private static final int RETIRED_KEPT = 10;

  private final Proposal proposal;
  private final ClusterView view;
  private final Keyring keyring;
  private final Set<String> reachableMembers;
  private final AuthorityRecord record;
  private final PendingRenewals stragglers;

  /** The keyring is the leader's, and the members are those that it is in contact with. */
  public RotationReconciler(Proposal proposal, Keyring keyring, Set<String> reachableMembers) {
    this.proposal = proposal;
    this.keyring = keyring;
    this.reachableMembers = reachableMembers;
    view = proposal.view();
    RotationState state = RotationState.of(view);
    record = state.record();
    stragglers = new PendingRenewals(state, proposal.now());
  }

  public void decide() {
    Optional<CertificateAuthority> target = keyring.find(record.getTarget());
    if (target.isEmpty()) return;
    if (!stragglers.managers().isEmpty()) {
      if (isForced() && stragglers.isOverdue()) demoteOneStraggler();
      return;
    }
    switch (record.getStage()) {
      case ROTATION_STAGE_PREPARING -> beginRenewing(target.get());
      case ROTATION_STAGE_RENEWING -> {
        if (hasSettled() && isDoneWaiting()) beginSwitching();
      }
      case ROTATION_STAGE_SWITCHING -> {
        if (keyring.serving().equals(target.get()) && !resealSome() && hasSettled()) finish();
      }
      case ROTATION_STAGE_UNSPECIFIED, UNRECOGNIZED -> {}
    }
  }

  /** A manager without the new keys could not lead. One goes at a time, so each keeps a quorum. */
  private void demoteOneStraggler() {
    stragglers.managers().stream()
        .flatMap(id -> view.node(id).stream())
        .filter(node -> node.record().getManager())
        .findFirst()
        .ifPresent(new ManagerRoleChanges(proposal, reachableMembers)::demote);
  }

  private void beginRenewing(CertificateAuthority target) {
    for (AccessRecord stored : view.all(RecordKind.ACCESS)) {
      if (PendingRenewals.isInForce(stored, proposal.now()))
        proposal.put(RecordKind.ACCESS, CredentialRenewals.withRenewal(stored, target));
    }
    enter(ROTATION_STAGE_RENEWING, record.toBuilder());
    recordEvent("rotation-renewing", "nodes and users can renew under " + target.fingerprint());
  }

  /** Even a forced rotation gives running nodes, and the user who forced it, time to renew. */
  private boolean isDoneWaiting() {
    List<NodeView> nodes = stragglers.nodes();
    List<String> credentials = stragglingCredentials();
    if (!isForced())
      return nodes.isEmpty() && credentials.isEmpty() && stragglers.unconnectedNodes().isEmpty();
    return stragglers.isOverdue()
        || (nodes.stream().allMatch(NodeView::down) && !credentials.contains(record.getForcedBy()));
  }

  private void beginSwitching() {
    List<String> leftBehind =
        Stream.of(
                record.getLeftBehindNodesList().stream().filter(id -> view.node(id).isPresent()),
                stragglers.nodes().stream().map(NodeView::id),
                stragglers.unconnectedNodes().keySet().stream())
            .flatMap(ids -> ids)
            .distinct()
            .toList();
    for (NodeView node : stragglers.nodes())
      proposal.record(EventBuilders.nodeEvent(node.name(), "left-behind", "it had not renewed"));
    List<String> revoked = stragglingCredentials();
    for (String name : revoked) {
      proposal.delete(RecordKind.ACCESS, name);
      recordEvent("revoked", name + ", which had not been renewed");
    }
    proposal.delete(RecordKind.JOIN_KEY, "");
    enter(
        ROTATION_STAGE_SWITCHING,
        record.toBuilder()
            .clearLeftBehindNodes()
            .addAllLeftBehindNodes(leftBehind)
            .addAllRevokedCredentials(revoked));
  }

  /** Seals one batch of contents under the new key. Returns whether there were any left. */
  private boolean resealSome() {
    var cipher = new SecretCipher(() -> keyring);
    String keyId = cipher.keyId();
    int bytes = 0;
    for (ContentRecord content : view.all(RecordKind.CONTENT)) {
      if (content.getKeyId().equals(keyId)) continue;
      // A damaged content opens under no key, and must not hold the rotation up for ever.
      proposal.put(
          RecordKind.CONTENT,
          cipher
              .decrypt(content)
              .map(plain -> cipher.encrypt(content.getName(), plain))
              .orElseGet(() -> content.toBuilder().setKeyId(keyId).build()));
      bytes += content.getSerializedSize();
      if (bytes >= RESEAL_BATCH_BYTES) break;
    }
    return bytes > 0;
  }

  private void finish() {
    for (AccessRecord stored : view.all(RecordKind.ACCESS)) {
      if (!stored.getRenewedCertificate().isEmpty())
        proposal.put(RecordKind.ACCESS, CredentialRenewals.withOnlyRenewal(stored));
    }
    for (String id : record.getLeftBehindNodesList())
      new RotationChanges(proposal).setLockedOut(id, true);
    List<ByteString> retired =
        Stream.concat(
                keyring.certificates().stream().skip(1).map(Pem::der),
                record.getRetiredCertificatesList().stream())
            .limit(RETIRED_KEPT)
            .toList();
    enter(
        ROTATION_STAGE_UNSPECIFIED,
        record.toBuilder()
            .clearForcedBy()
            .clearRenewedNodes()
            .clearRetiredCertificates()
            .addAllRetiredCertificates(retired));
    recordEvent("rotation-finished", "the only authority is " + record.getTarget());
  }

  private List<String> stragglingCredentials() {
    return stragglers.credentials().stream().map(one -> one.getCredential().getName()).toList();
  }

  private boolean isForced() {
    return !record.getForcedBy().isEmpty();
  }

  private boolean hasSettled() {
    return proposal.hasReached(ProtoTimes.instant(record.getStageTime()).plus(MIN_STAGE_TIME));
  }

  private void enter(RotationStage stage, AuthorityRecord.Builder next) {
    proposal.put(
        RecordKind.AUTHORITY, next.setStage(stage).setStageTime(proposal.timestamp()).build());
  }

  private void recordEvent(String action, String message) {
    proposal.record(EventBuilders.of(EVENT_KIND_ACCESS, action, message));
  }
}
