package dev.muster.model.command;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEAVING;

import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NodeRecord;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Promotes nodes to managers and demotes them. Each method writes into the proposal, or throws an
 * {@link ApiException}.
 *
 * @param reachableMembers the ledger members that the leader is in contact with
 */
public record ManagerRoleChanges(Proposal proposal, Set<String> reachableMembers) {
  // Each extra manager slows every commit, and this many survive enough failures at once.
  static final int MAX_MANAGERS = 7;

  public void promote(NodeView node) {
    if (node.record().getManager()) return;
    if (node.down())
      throw ApiException.refused(node.name() + " is down, so it cannot become a manager");
    if (proposal.find(RecordKind.MANAGER, node.id()).isPresent())
      throw ApiException.refused(
          node.name() + " is still leaving the ledger; try again in a moment");
    requireBelowManagerLimit(proposal.view());
    proposal.put(RecordKind.NODE, node.record().toBuilder().setManager(true).build());
    recordEvent(node.id(), "promoted");
  }

  public void demote(NodeView node) {
    Optional<ManagerRecord> managerRecord = proposal.find(RecordKind.MANAGER, node.id());
    if (!node.record().getManager()) return;
    if (managerRecord.filter(ManagerList::isVoter).isPresent()) requireQuorumWithout(node);
    proposal.put(RecordKind.NODE, node.record().toBuilder().setManager(false).build());
    managerRecord.ifPresent(
        manager ->
            proposal.put(
                RecordKind.MANAGER, manager.toBuilder().setState(MANAGER_STATE_LEAVING).build()));
    recordEvent(node.id(), "demoted");
  }

  /** Registers a promoted node's ledger member, replacing any member that the node had before. */
  public void registerMember(ManagerRecord offer) {
    String id = offer.getNodeId();
    proposal.relyOn(RecordKind.NODE, id);
    if (proposal.find(RecordKind.NODE, id).filter(NodeRecord::getManager).isEmpty())
      throw ApiException.refused("this node is not to be a manager");
    Optional<ManagerRecord> known = proposal.find(RecordKind.MANAGER, id);
    if (known
        .filter(ManagerList::isVoter)
        .filter(old -> old.getMember().equals(offer.getMember()))
        .isPresent()) return;
    int seat =
        known.map(ManagerRecord::getSeat).orElseGet(ManagerList.of(proposal.view())::freeSeat);
    proposal.put(
        RecordKind.MANAGER,
        offer.toBuilder().setSeat(seat).setState(MANAGER_STATE_JOINING).build());
  }

  public static void requireBelowManagerLimit(ClusterView view) {
    if (view.all(RecordKind.NODE).stream().filter(NodeRecord::getManager).count() >= MAX_MANAGERS)
      throw ApiException.refused(
          "the cluster has " + MAX_MANAGERS + " managers, which is the most; demote one first");
  }

  private void requireQuorumWithout(NodeView node) {
    List<ManagerRecord> remaining =
        proposal.all(RecordKind.MANAGER).stream()
            .filter(ManagerList::isVoter)
            .filter(other -> !other.getNodeId().equals(node.id()))
            .toList();
    if (remaining.isEmpty())
      throw ApiException.refused(
          node.name()
              + " is the only manager. Promote another node first; to keep tasks off it, drain it");
    List<String> silent =
        remaining.stream()
            .filter(other -> !reachableMembers.contains(other.getMember()))
            .map(other -> proposal.view().nodeName(other.getNodeId()))
            .toList();
    if (remaining.size() - silent.size() < ManagerList.quorum(remaining.size())) {
      throw ApiException.refused(
          "without %s there would be no quorum, which takes %d of %d managers. Bring back or demote first: %s"
              .formatted(
                  node.name(),
                  ManagerList.quorum(remaining.size()),
                  remaining.size(),
                  String.join(", ", silent)));
    }
  }

  private void recordEvent(String id, String action) {
    proposal.record(
        EventBuilders.of(EVENT_KIND_NODE, action, "").setNode(proposal.view().nodeName(id)));
  }
}
