package dev.muster.model.authority;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ACCESS;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_PREPARING;

import dev.muster.api.v1.RotateAuthorityRequest;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.AuthorityRecord;
import dev.muster.store.v1.ManagerKeyState;
import java.util.List;

/**
 * Records what users ask of a rotation, and what managers and nodes have done for it. Each method
 * writes into the proposal, or throws an {@link ApiException}.
 */
public final class RotationChanges {
  private final Proposal proposal;
  private final RotationState state;
  private final AuthorityRecord record;

  public RotationChanges(Proposal proposal) {
    this.proposal = proposal;
    state = RotationState.of(proposal.view());
    record = state.record();
  }

  /** Starts a rotation, unless one is under way. */
  public void rotate(String caller, RotateAuthorityRequest request) {
    if (request.getForce()) force(caller);
    else if (!state.isUnderWay()) {
      put(
          record.toBuilder()
              .setStage(ROTATION_STAGE_PREPARING)
              .setStageTime(proposal.timestamp())
              .clearTarget()
              .clearRevokedCredentials());
      proposal.record(EventBuilders.of(EVENT_KIND_ACCESS, "rotation-started", ""));
    }
  }

  /**
   * Names the authority that the leader has made. Until the managers all have it, it has signed
   * nothing, so a new leader that lacks it can make another.
   */
  public void setTarget(String fingerprint) {
    if (record.getStage() == ROTATION_STAGE_PREPARING)
      put(record.toBuilder().setTarget(fingerprint));
  }

  public void recordManager(String id, ManagerKeyState keys) {
    List<String> managers = state.managerIds();
    if (!managers.contains(id))
      throw new ApiException(ErrorCode.PERMISSION_DENIED, "this node is not a manager");
    AuthorityRecord.Builder next = record.toBuilder().putManagers(id, keys);
    record.getManagersMap().keySet().stream()
        .filter(known -> !managers.contains(known))
        .forEach(next::removeManagers);
    put(next);
  }

  /** Records that a node has connected, under the newest authority or an older one. */
  public void recordConnection(String id, boolean renewed) {
    if (renewed) recordRenewedNode(id);
    else recordUnrenewedNode(id);
  }

  /** Records that a node has connected with a certificate from the newest authority. */
  public void recordRenewedNode(String id) {
    if (record.getTarget().isEmpty()) return;
    setLockedOut(id, false);
    AuthorityRecord.Builder next = record.toBuilder().clearLeftBehindNodes();
    record.getLeftBehindNodesList().stream()
        .filter(other -> !other.equals(id))
        .forEach(next::addLeftBehindNodes);
    if (state.isRenewing() && !record.getRenewedNodesList().contains(id)) next.addRenewedNodes(id);
    put(next);
  }

  /**
   * Records that a node has connected under an older authority. During a rotation that is the one
   * which serves. Otherwise it is a retired one that the gateway has yet to drop.
   */
  public void recordUnrenewedNode(String id) {
    if (state.isUnderWay()) setLockedOut(id, false);
  }

  void setLockedOut(String id, boolean lockedOut) {
    proposal
        .find(RecordKind.NODE, id)
        .filter(node -> node.getLockedOut() != lockedOut)
        .map(node -> node.toBuilder().setLockedOut(lockedOut).build())
        .ifPresent(node -> proposal.put(RecordKind.NODE, node));
  }

  /** Never starts a rotation: the last straggler may have renewed a moment before the call. */
  private void force(String caller) {
    if (!state.isUnderWay())
      throw ApiException.refused("no rotation is under way, so there is none to force");
    if (record.getForcedBy().equals(caller)) return;
    put(record.toBuilder().setForcedBy(caller));
    proposal.record(EventBuilders.of(EVENT_KIND_ACCESS, "rotation-forced", ""));
  }

  private void put(AuthorityRecord.Builder next) {
    proposal.put(RecordKind.AUTHORITY, next.build());
  }
}
