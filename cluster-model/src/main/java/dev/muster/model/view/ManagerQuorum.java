package dev.muster.model.view;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;

import dev.muster.store.v1.ManagerRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What is left of the ledger's quorum while one manager reboots.
 *
 * @param voters how many managers have a vote, including that one
 * @param available the other voters that answer and are not in maintenance
 * @param missing the names of the remaining voters' nodes
 */
public record ManagerQuorum(int voters, List<ManagerRecord> available, List<String> missing) {
  /** Empty if the node has no vote. */
  public static Optional<ManagerQuorum> without(ClusterView view, String nodeId) {
    if (view.find(RecordKind.MANAGER, nodeId).filter(ManagerList::isVoter).isEmpty())
      return Optional.empty();
    List<ManagerRecord> available = new ArrayList<>();
    List<String> missing = new ArrayList<>();
    for (ManagerRecord other : view.all(RecordKind.MANAGER)) {
      if (!ManagerList.isVoter(other) || other.getNodeId().equals(nodeId)) continue;
      if (other.getState() == MANAGER_STATE_UNREACHABLE
          || view.hasNode(other.getNodeId(), NodeView::inMaintenance))
        missing.add(view.nodeName(other.getNodeId()));
      else available.add(other);
    }
    return Optional.of(
        new ManagerQuorum(available.size() + missing.size() + 1, available, missing));
  }

  public boolean holds() {
    return available.size() >= ManagerList.quorum(voters);
  }

  /** Whether the quorum would hold once the missing managers were back, and does not until then. */
  public boolean needsMissing() {
    return !holds() && voters - 1 >= ManagerList.quorum(voters);
  }

  public String describe() {
    if (voters == 1) return "it is the only manager";
    return "a quorum takes %d of the %d managers".formatted(ManagerList.quorum(voters), voters)
        + (missing.isEmpty()
            ? ""
            : " (down or in maintenance: " + String.join(", ", missing) + ")");
  }
}
