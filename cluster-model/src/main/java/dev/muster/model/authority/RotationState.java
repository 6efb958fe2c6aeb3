package dev.muster.model.authority;

import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_PREPARING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_RENEWING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_SWITCHING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_UNSPECIFIED;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.AuthorityRecord;
import dev.muster.store.v1.ManagerKeyState;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the ledger says about the rotation, and so what each of a manager's authorities is for.
 *
 * <p>No stage relies on anything until every manager has stored it: all hold the new key before it
 * signs, and all present a certificate from it before the old authority is retired. Any manager can
 * therefore take over as the leader at any point.
 */
public record RotationState(ClusterView view, AuthorityRecord record) {
  public static RotationState of(ClusterView view) {
    return new RotationState(
        view, view.find(RecordKind.AUTHORITY, "").orElse(AuthorityRecord.getDefaultInstance()));
  }

  public boolean isUnderWay() {
    return record.getStage() != ROTATION_STAGE_UNSPECIFIED;
  }

  /** Whether nodes and users can get certificates from the new authority, and must. */
  public boolean isRenewing() {
    return record.getStage() == ROTATION_STAGE_RENEWING
        || record.getStage() == ROTATION_STAGE_SWITCHING;
  }

  /** The authority that signs nodes' and users' certificates. */
  public CertificateAuthority issuer(Keyring keyring) {
    if (record.getStage() == ROTATION_STAGE_PREPARING) return keyring.serving();
    return keyring.find(record.getTarget()).orElse(keyring.serving());
  }

  /** The authorities that nodes and users should trust. */
  public List<CertificateAuthority> published(Keyring keyring) {
    return isRenewing() ? keyring.authorities() : List.of(issuer(keyring));
  }

  public List<X509Certificate> publishedCertificates(Keyring keyring) {
    return published(keyring).stream().map(CertificateAuthority::certificate).toList();
  }

  public List<String> publishedFingerprints(Keyring keyring) {
    return published(keyring).stream().map(CertificateAuthority::fingerprint).toList();
  }

  /**
   * The keyring that a manager should have.
   *
   * @param offered the leader's keyring, for a manager that lacks the new authority
   */
  public Keyring wanted(Keyring own, Keyring offered) {
    Optional<CertificateAuthority> found =
        own.find(record.getTarget()).or(() -> offered.find(record.getTarget()));
    if (found.isEmpty()) return own;
    CertificateAuthority target = found.get();
    if (!isUnderWay()) return Keyring.of(target);
    if (target.fingerprint().equals(own.serving().fingerprint())) return own;
    return record.getStage() == ROTATION_STAGE_SWITCHING
        ? Keyring.of(target, own.serving())
        : Keyring.of(own.serving(), target);
  }

  /** Whether the ledger knows all that it needs to about this manager's keys. */
  public boolean knows(String managerId, ManagerKeyState state) {
    if (record.containsManagers(managerId)) return stateOf(managerId).equals(state);
    return !isUnderWay() && !state.getLocked();
  }

  /** The ids of the nodes that are managers, are about to be, or still have a vote. */
  public List<String> managerIds() {
    return Stream.concat(
            view.all(RecordKind.MANAGER).stream().map(ManagerRecord::getNodeId),
            view.all(RecordKind.NODE).stream()
                .filter(NodeRecord::getManager)
                .map(NodeRecord::getId))
        .distinct()
        .toList();
  }

  /** Once one manager has an unlock key, a new manager without one would undo the protection. */
  public boolean needsUnlockKey() {
    return record.getManagersCount() > 0
        && managerIds().stream().anyMatch(id -> stateOf(id).getLocked());
  }

  ManagerKeyState stateOf(String managerId) {
    return record.getManagersOrDefault(managerId, ManagerKeyState.getDefaultInstance());
  }
}
