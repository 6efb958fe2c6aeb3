package dev.muster.model.restore;

import static dev.muster.model.change.EventBuilders.nodeEvent;
import static dev.muster.model.view.RecordKind.CLUSTER;

import dev.muster.api.v1.AdmitNodeRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.model.ApiException;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.NodeRecord;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Holds back the nodes that a restored cluster does not know. Such a node has a valid certificate
 * and joined after the backup, so nothing tells whether it was removed again. It gets no
 * assignments, and its containers stay as they are, until an admin admits or removes it.
 */
public final class NodeAdmission {
  private NodeAdmission() {}

  public static boolean mustWait(ClusterView view, String nodeId) {
    ClusterRecord cluster = view.find(CLUSTER, "").orElseThrow();
    return cluster.getHoldsUnknownNodes()
        && view.node(nodeId).isEmpty()
        && !cluster.getNewNodesList().contains(nodeId)
        && !cluster.getAdmittedNodesList().contains(nodeId);
  }

  /** Whether the certificate is that of a host whose place another host took in a restore. */
  public static boolean isTakenOver(ClusterView view, String nodeId, Instant certificateIssued) {
    return view.find(RecordKind.NODE, nodeId)
        .filter(node -> certificateIssued.isBefore(ProtoTimes.instant(node.getTakeoverTime())))
        .isPresent();
  }

  /**
   * The names, by id, of the nodes that are waiting, or were admitted and have not called since.
   */
  public static Map<String, String> unconnected(ClusterView view) {
    ClusterRecord cluster = view.find(CLUSTER, "").orElse(ClusterRecord.getDefaultInstance());
    Map<String, String> names = new TreeMap<>(cluster.getWaitingNodesMap());
    for (String id : cluster.getAdmittedNodesList()) {
      if (view.node(id).isEmpty() && view.find(RecordKind.REMOVED_NODE, id).isEmpty())
        names.put(id, id);
    }
    return names;
  }

  /** Lists the node as waiting, if it is not listed yet. */
  public static void recordWaiting(Proposal proposal, String nodeId, String givenName) {
    ClusterRecord cluster = proposal.get(CLUSTER, "");
    if (!mustWait(proposal.view(), nodeId) || cluster.containsWaitingNodes(nodeId)) return;
    String name = ObjectNames.isValid(givenName) ? givenName : nodeId;
    proposal.put(CLUSTER, cluster.toBuilder().putWaitingNodes(nodeId, name).build());
    proposal.record(nodeEvent(name, "waiting", "it joined after the backup, as " + nodeId));
  }

  public static ChangeResponse admit(Proposal proposal, AdmitNodeRequest request) {
    NodeRecord node =
        takeWaiting(proposal, request.getNode())
            .orElseThrow(
                () ->
                    ApiException.notFound(
                        "no node " + request.getNode() + " waits to be admitted"));
    NodeContactChanges.requireName(proposal, node.getId(), node.getName());
    proposal.put(
        CLUSTER, proposal.get(CLUSTER, "").toBuilder().addAdmittedNodes(node.getId()).build());
    proposal.record(nodeEvent(node.getName(), "admitted", "as " + node.getId()));
    return ChangeResponse.getDefaultInstance();
  }

  /**
   * Takes the node with this id or name off the waiting list. A node chooses its own name, so a
   * name counts only if no other node has it.
   */
  public static Optional<NodeRecord> takeWaiting(Proposal proposal, String idOrName) {
    ClusterRecord cluster = proposal.get(CLUSTER, "");
    Map<String, String> waiting = cluster.getWaitingNodesMap();
    boolean member =
        proposal.view().nodes().stream().anyMatch(node -> node.name().equals(idOrName));
    List<String> ids =
        waiting.containsKey(idOrName)
            ? List.of(idOrName)
            : waiting.keySet().stream()
                .filter(id -> !member && idOrName.equals(waiting.get(id)))
                .toList();
    if (ids.isEmpty()) return Optional.empty();
    if (ids.size() > 1)
      throw ApiException.invalid(
          "several waiting nodes are named "
              + idOrName
              + ": give one of "
              + String.join(", ", ids));
    String id = ids.get(0);
    proposal.put(CLUSTER, cluster.toBuilder().removeWaitingNodes(id).build());
    return Optional.of(
        NodeRecord.newBuilder().setId(id).setName(cluster.getWaitingNodesOrThrow(id)).build());
  }

  /** A line for each waiting node, with what an admin can do. */
  public static List<String> warnings(ClusterView view) {
    return view.find(CLUSTER, "").stream()
        .flatMap(cluster -> cluster.getWaitingNodesMap().entrySet().stream())
        .map(node -> describe(node.getKey(), node.getValue()))
        .sorted()
        .toList();
  }

  public static String describe(String nodeId, String name) {
    return ("%s joined after the backup, and may have been removed since."
            + " Run `muster node admit %s` to let it in, or `muster node rm %s`")
        .formatted(name, nodeId, nodeId);
  }
}
