package dev.muster.cli.host;

import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.ManagerState;
import dev.muster.api.v1.Node;
import dev.muster.rules.PackageVersion;
import java.util.List;
import java.util.Optional;

/** Decides which nodes an upgrade visits, in what order, and when the next may be restarted. */
final class UpgradeOrder {
  private UpgradeOrder() {}

  /**
   * Managers come first, since an agent works with a newer manager but not with an older one.
   * Within each role, a node that is already down comes first, so that a package which broke it
   * breaks no second node. The leader is the last manager, which saves elections.
   */
  static List<Node> of(List<Node> nodes, PackageVersion version) {
    return nodes.stream()
        .filter(node -> !isDone(node, version))
        .sorted(
            comparing((Node node) -> !node.getManager())
                .thenComparing(node -> NodeWaiter.obstacle(node).isEmpty())
                .thenComparing(node -> node.getManagerState() == ManagerState.MANAGER_STATE_LEADER)
                .thenComparing(Node::getName))
        .toList();
  }

  private static boolean isDone(Node node, PackageVersion version) {
    return node.getPackageVersion().equals(version.text()) && NodeWaiter.obstacle(node).isEmpty();
  }

  /** Why this node may not be restarted now: it is a manager that works, and another does not. */
  static Optional<String> reasonToHold(Cluster cluster, String id) {
    Optional<Node> next = NodeWaiter.find(cluster, id);
    if (next.filter(node -> node.getManager() && NodeWaiter.obstacle(node).isEmpty()).isEmpty())
      return Optional.empty();
    return cluster.getNodesList().stream()
        .filter(Node::getManager)
        .flatMap(other -> NodeWaiter.obstacle(cluster, other.getId()).stream())
        .findFirst()
        .map(why -> "a restart could cost the quorum, because of " + why);
  }

  /** Why the node does not count as upgraded yet. Empty once it does. */
  static Optional<String> reasonToWait(Cluster cluster, String id, PackageVersion version) {
    // A leader of the last release passes on no versions.
    boolean leaderTellsVersions =
        cluster.getNodesList().stream()
            .anyMatch(
                node ->
                    node.getManagerState() == ManagerState.MANAGER_STATE_LEADER
                        && !node.getPackageVersion().isEmpty());
    return NodeWaiter.obstacle(cluster, id)
        .or(
            () ->
                NodeWaiter.find(cluster, id)
                    .filter(
                        node ->
                            leaderTellsVersions && !node.getPackageVersion().equals(version.text()))
                    .map(node -> node.getName() + " does not report the version " + version));
  }
}
