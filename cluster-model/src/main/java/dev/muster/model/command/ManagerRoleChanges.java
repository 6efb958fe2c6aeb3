package dev.muster.model.command;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEAVING;
import static dev.muster.model.ApiException.refused;
import static dev.muster.model.change.EventBuilders.nodeEvent;
import static dev.muster.model.view.RecordKind.MANAGER;
import static dev.muster.model.view.RecordKind.NODE;

import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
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
    if (node.down()) throw refused(node.name() + " is down, so it cannot become a manager");
    if (proposal.find(MANAGER, node.id()).isPresent())
      throw refused(node.name() + " is still leaving the ledger; try again in a moment");
    requireBelowManagerLimit(proposal.view());
    proposal.put(NODE, node.record().toBuilder().setManager(true).build());
    proposal.record(nodeEvent(node.name(), "promoted", ""));
  }

  public void demote(NodeView node) {
    Optional<ManagerRecord> managerRecord = proposal.find(MANAGER, node.id());
    if (!node.record().getManager()) return;
    if (managerRecord.filter(ManagerList::isVoter).isPresent()) requireQuorumWithout(node);
    proposal.put(NODE, node.record().toBuilder().setManager(false).build());
    managerRecord.ifPresent(
        manager ->
            proposal.put(MANAGER, manager.toBuilder().setState(MANAGER_STATE_LEAVING).build()));
    proposal.record(nodeEvent(node.name(), "demoted", ""));
  }

  /** Registers a promoted node's ledger member, replacing any member that the node had before. */
  public void registerMember(ManagerRecord offer) {
    String id = offer.getNodeId();
    proposal.relyOn(NODE, id);
    if (proposal.find(NODE, id).filter(NodeRecord::getManager).isEmpty())
      throw refused("this node is not to be a manager");
    Optional<ManagerRecord> known = proposal.find(MANAGER, id);
    if (known
        .filter(ManagerList::isVoter)
        .filter(old -> old.getMember().equals(offer.getMember()))
        .isPresent()) return;
    int memberNumber =
        known
            .map(ManagerRecord::getMemberNumber)
            .orElseGet(ManagerList.of(proposal.view())::freeMemberNumber);
    proposal.put(
        MANAGER,
        offer.toBuilder().setMemberNumber(memberNumber).setState(MANAGER_STATE_JOINING).build());
  }

  public static void requireBelowManagerLimit(ClusterView view) {
    if (view.all(NODE).stream().filter(NodeRecord::getManager).count() >= MAX_MANAGERS)
      throw refused(
          "the cluster has " + MAX_MANAGERS + " managers, which is the most; demote one first");
  }

  private void requireQuorumWithout(NodeView node) {
    List<ManagerRecord> remaining =
        proposal.all(MANAGER).stream()
            .filter(ManagerList::isVoter)
            .filter(other -> !other.getNodeId().equals(node.id()))
            .toList();
    if (remaining.isEmpty())
      throw refused(
          node.name()
              + " is the only manager. Promote another node first; to keep tasks off it, drain it");
    List<String> silent =
        remaining.stream()
            .filter(other -> !reachableMembers.contains(other.getMember()))
            .map(other -> proposal.view().nodeName(other.getNodeId()))
            .toList();
    int quorum = ManagerList.quorum(remaining.size());
    if (remaining.size() - silent.size() < quorum) {
      throw refused(
          "without %s there would be no quorum, which takes %d of %d managers. Bring back or demote first: %s"
              .formatted(node.name(), quorum, remaining.size(), String.join(", ", silent)));
    }
  }
}
