package dev.muster.model.authority;

import static dev.muster.api.v1.HolderKind.HOLDER_KIND_CREDENTIAL;
import static dev.muster.api.v1.HolderKind.HOLDER_KIND_MANAGER;
import static dev.muster.api.v1.HolderKind.HOLDER_KIND_NODE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_PREPARING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_SWITCHING;

import dev.muster.api.v1.Authority;
import dev.muster.api.v1.CertificateHolder;
import dev.muster.api.v1.HolderKind;
import dev.muster.model.restore.NodeAdmission;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.AuthorityRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Works out who has yet to renew, for the rotation's decisions and for its status alike. */
public final class PendingRenewals {
  /** How long a stage waits for those who should renew by themselves. It spans an election. */
  static final Duration PATIENCE = Duration.ofSeconds(20);

  private static final String STUCK =
      "has not renewed: it may run an older release, and its log may say more";

  private final RotationState state;
  private final AuthorityRecord record;
  private final ClusterView view;
  private final Instant now;

  public PendingRenewals(RotationState state, Instant now) {
    this.state = state;
    this.now = now;
    record = state.record();
    view = state.view();
  }

  public Authority status(Keyring keyring) {
    CertificateAuthority shown =
        state.isUnderWay()
            ? keyring.authorities().stream()
                .filter(one -> !one.fingerprint().equals(record.getTarget()))
                .findFirst()
                .orElse(keyring.serving())
            : state.issuer(keyring);
    Authority.Builder status =
        Authority.newBuilder()
            .setFingerprint(shown.fingerprint())
            .setCreateTime(
                ProtoTimes.timestamp(CertificateAuthority.issueTime(shown.certificate())))
            .setStage(record.getStage());
    managers().forEach(id -> status.addPending(pendingManager(id)));
    nodes().forEach(node -> status.addPending(pendingNode(node)));
    unconnectedNodes().forEach((id, name) -> status.addPending(pendingAdmission(id, name)));
    credentials().forEach(stored -> status.addPending(pendingCredential(stored)));
    addLeftBehind(status);
    for (String id : state.managerIds()) {
      if (state.stateOf(id).getLocked()) status.addLockedManagers(view.nodeName(id));
      else status.addUnlockedManagers(view.nodeName(id));
    }
    return status.build();
  }

  /** The ids of the managers that have not stored what this stage needs. */
  List<String> managers() {
    if (!state.isUnderWay())
      return state.managerIds().stream()
          .filter(id -> state.stateOf(id).getAuthoritiesCount() > 1)
          .toList();
    return state.managerIds().stream()
        .filter(
            id -> {
              int place = state.stateOf(id).getAuthoritiesList().indexOf(record.getTarget());
              return record.getStage() == ROTATION_STAGE_SWITCHING ? place != 0 : place < 0;
            })
        .toList();
  }

  List<NodeView> nodes() {
    if (!waitsForHolders()) return List.of();
    Set<String> renewed = Set.copyOf(record.getRenewedNodesList());
    return view.nodes().stream()
        .filter(node -> !renewed.contains(node.id()))
        .filter(node -> !node.down() || !record.getLeftBehindNodesList().contains(node.id()))
        .toList();
  }

  /** The names, by id, of the nodes that a restore holds back. They renew once they are let in. */
  Map<String, String> unconnectedNodes() {
    return waitsForHolders() ? NodeAdmission.unconnected(view) : Map.of();
  }

  /** The credentials whose new certificate has not been used. An expired one needs none. */
  List<AccessRecord> credentials() {
    if (!waitsForHolders()) return List.of();
    return view.all(RecordKind.ACCESS).stream()
        .filter(stored -> isInForce(stored, now) && !stored.getRenewalUsed())
        .filter(stored -> isPreparing() || !stored.getRenewedCertificate().isEmpty())
        .toList();
  }

  boolean isOverdue() {
    return !now.isBefore(ProtoTimes.instant(record.getStageTime()).plus(PATIENCE));
  }

  static boolean isInForce(AccessRecord stored, Instant now) {
    return !stored.getCertificate().isEmpty()
        && ProtoTimes.instant(stored.getCredential().getExpireTime()).isAfter(now);
  }

  private boolean waitsForHolders() {
    return state.isUnderWay() && record.getStage() != ROTATION_STAGE_SWITCHING;
  }

  private boolean isPreparing() {
    return record.getStage() == ROTATION_STAGE_PREPARING;
  }

  private CertificateHolder pendingManager(String id) {
    boolean unreachable =
        view.find(RecordKind.MANAGER, id)
            .filter(manager -> manager.getState() == MANAGER_STATE_UNREACHABLE)
            .isPresent();
    String working = isOverdue() ? STUCK : "is storing its new keys";
    String reason = unreachable ? "is unreachable: bring it back, or demote it" : working;
    return holder(HOLDER_KIND_MANAGER, view.nodeName(id), reason, isOverdue());
  }

  private CertificateHolder pendingNode(NodeView node) {
    if (isPreparing())
      return holder(HOLDER_KIND_NODE, node.name(), "waits for the managers", false);
    if (node.down())
      return holder(HOLDER_KIND_NODE, node.name(), "is down, and renews when it is back", true);
    return holder(HOLDER_KIND_NODE, node.name(), isOverdue() ? STUCK : "is renewing", isOverdue());
  }

  private CertificateHolder pendingAdmission(String id, String name) {
    boolean waiting = NodeAdmission.mustWait(view, id);
    String reason =
        waiting ? "waits for `muster node admit` or `muster node rm`" : "has yet to connect";
    return holder(HOLDER_KIND_NODE, name, reason, waiting || isOverdue());
  }

  private CertificateHolder pendingCredential(AccessRecord stored) {
    String reason =
        isPreparing() ? "waits for the managers" : "its holder must run `muster access renew`";
    return holder(HOLDER_KIND_CREDENTIAL, stored.getCredential().getName(), reason, !isPreparing());
  }

  private void addLeftBehind(Authority.Builder status) {
    String join = "run `muster join` on it with a new token";
    for (String id : record.getLeftBehindNodesList()) {
      view.node(id)
          .ifPresent(
              node -> status.addLeftBehind(holder(HOLDER_KIND_NODE, node.name(), join, true)));
    }
    String create = "was revoked: make it again with `muster access create`";
    for (String name : record.getRevokedCredentialsList()) {
      if (view.find(RecordKind.ACCESS, name).isEmpty())
        status.addLeftBehind(holder(HOLDER_KIND_CREDENTIAL, name, create, true));
    }
  }

  private static CertificateHolder holder(
      HolderKind kind, String name, String reason, boolean needsAction) {
    return CertificateHolder.newBuilder()
        .setKind(kind)
        .setName(name)
        .setReason(reason)
        .setNeedsAction(needsAction)
        .build();
  }
}
