package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_PORT_BLOCKED;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.BlockedPath;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Describes to users the cluster ports that the agents' probes have found blocked. */
public final class FirewalledPortMessages {
  // Every peer reports a node that is behind a firewall, so the list is capped.
  private static final int MAX_SHOWN = 10;

  private FirewalledPortMessages() {}

  public static List<String> of(ClusterView view, NodeView node) {
    return currentPaths(view, node).stream().map(path -> describe(view, node, path)).toList();
  }

  /** The blocked paths that cut off the service's tasks, if those are on a network. */
  static List<ServiceProblem> of(ClusterView view, ServiceView service) {
    // Both ends of a path report it, in the same words.
    Map<String, ServiceProblem.Builder> problems = new LinkedHashMap<>();
    for (NodeView node : view.nodes()) {
      if (problems.size() == MAX_SHOWN) break;
      for (BlockedPath path : currentPaths(view, node)) {
        if (!runsOn(view, service, node.id()) && !runsOn(view, service, path.getPeerId())) continue;
        Problem problem =
            ServiceProblems.singleOccurrence(
                CAUSE_PORT_BLOCKED, describe(view, node, path), path.getSince());
        if (problems.size() == MAX_SHOWN) break;
        problems
            .computeIfAbsent(
                problem.getMessage(), unused -> ServiceProblems.describe(service.name(), problem))
            .setCurrent(true)
            .addNodes(node.name());
      }
    }
    return problems.values().stream().map(ServiceProblem.Builder::build).toList();
  }

  /** Whether the node has a task of the service that is on a network. */
  static boolean runsOn(ClusterView view, ServiceView service, String nodeId) {
    return !nodeId.isEmpty()
        && view.tasksOn(nodeId).stream()
            .filter(task -> task.wanted() && task.service().equals(service.name()))
            .anyMatch(task -> task.record().getAddressesCount() > 0);
  }

  /** Leaves out paths to or from a node that is down, which is explanation enough. */
  private static List<BlockedPath> currentPaths(ClusterView view, NodeView node) {
    if (node.down() || node.status().getBlockedPathsCount() == 0) return List.of();
    return node.status().getBlockedPathsList().stream()
        .filter(
            path ->
                path.getPeerId().isEmpty() || view.hasNode(path.getPeerId(), peer -> !peer.down()))
        .toList();
  }

  private static String describe(ClusterView view, NodeView node, BlockedPath path) {
    return path.getPeerId().isEmpty()
        ? "port %d/udp is blocked on %s, so its tasks cannot look up names"
            .formatted(OverlayConstants.DNS_SERVER_PORT, node.name())
        : "port %d/udp is blocked between %s"
            .formatted(
                path.getPort(),
                Stream.of(node.name(), view.nodeName(path.getPeerId()))
                    .sorted()
                    .collect(joining(" and ")));
  }
}
