package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_PORT_BLOCKED;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.BlockedPath;
import java.util.List;
import java.util.stream.Stream;

/** Describes to users the cluster ports that the agents' probes have found blocked. */
public final class BlockedPorts {
  // Every peer reports a node that is behind a firewall, so the list is capped.
  private static final int MAX_SHOWN = 10;

  private BlockedPorts() {}

  public static List<String> of(ClusterView view, NodeView node) {
    return currentPaths(view, node).map(path -> describe(view, node, path)).toList();
  }

  /** The blocked paths that cut off the service's tasks, if those are on a network. */
  static List<ServiceProblem> of(ClusterView view, ServiceView service) {
    return view.nodes().stream()
        .flatMap(
            node ->
                currentPaths(view, node)
                    .filter(
                        path ->
                            runsOn(view, service, node.id())
                                || runsOn(view, service, path.getPeerId()))
                    .map(
                        path ->
                            ServiceProblems.describe(service.name(), problem(view, node, path))
                                .setCurrent(true)
                                .addNodes(node.name())
                                .build()))
        .limit(MAX_SHOWN)
        .toList();
  }

  private static boolean runsOn(ClusterView view, ServiceView service, String nodeId) {
    return !nodeId.isEmpty()
        && view.tasksOn(nodeId).stream()
            .anyMatch(
                task ->
                    task.wanted()
                        && task.record().getService().equals(service.name())
                        && task.record().getAddressesCount() > 0);
  }

  /** Leaves out paths to or from a node that is down, which is explanation enough. */
  private static Stream<BlockedPath> currentPaths(ClusterView view, NodeView node) {
    if (node.down()) return Stream.empty();
    return node.status().getBlockedPathsList().stream()
        .filter(
            path ->
                path.getPeerId().isEmpty()
                    || view.node(path.getPeerId()).filter(peer -> !peer.down()).isPresent());
  }

  private static Problem problem(ClusterView view, NodeView node, BlockedPath path) {
    return ServiceProblems.singleOccurrence(
        CAUSE_PORT_BLOCKED, describe(view, node, path), path.getSince());
  }

  private static String describe(ClusterView view, NodeView node, BlockedPath path) {
    return path.getPeerId().isEmpty()
        ? "port %d/udp is blocked on %s, so its tasks cannot look up names"
            .formatted(OverlayConstants.DNS_SERVER_PORT, node.name())
        : "port %d/udp is blocked between %s and %s"
            .formatted(OverlayConstants.VXLAN_PORT, node.name(), view.nodeName(path.getPeerId()));
  }
}
