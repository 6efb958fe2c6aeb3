package dev.muster.model.placement;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.PlacementConstraint;
import dev.muster.store.v1.HostPathRecord;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Decides which nodes a service may run on, by availability, constraints, platform and host paths.
 * It reads only the ledger, never reports, because its answer moves and stops tasks.
 */
public final class NodeFilter {
  private final ServiceView service;
  private final List<PlacementConstraint> constraints;
  private final Map<String, HostPathRecord> hostPaths;
  private final Map<String, Optional<String>> byPlatform = new HashMap<>();

  public NodeFilter(ServiceView service) {
    this.service = service;
    constraints = constraints(service.spec());
    // A global service must not skip a node silently, so its task there reports the missing path.
    hostPaths = service.global() ? Map.of() : service.requiredHostPaths(service.spec());
  }

  public static List<PlacementConstraint> constraints(ServiceSpec spec) {
    return spec.getPlacement().getConstraintsList().stream()
        .map(PlacementConstraint::parse)
        .toList();
  }

  public boolean allows(NodeRecord node) {
    return rejectionReason(node).isEmpty();
  }

  /** Why the service may not run on the node, in a few words; empty if it may. */
  public Optional<String> rejectionReason(NodeRecord node) {
    if (node.getAvailability() == AVAILABILITY_DRAIN) return Optional.of("it is drained");
    return unmetConstraint(constraints, node)
        .or(() -> byPlatform.computeIfAbsent(node.getFacts().getPlatform(), this::wrongPlatform))
        .or(() -> missingHostPath(node));
  }

  public static Optional<String> unmetConstraint(
      List<PlacementConstraint> constraints, NodeRecord node) {
    for (PlacementConstraint constraint : constraints) {
      // Imported services, and their files, know a node by the id that it had in Swarm.
      boolean namesSwarmId =
          constraint.key().equals("node.id")
              && constraint.value().equals(node.getLabelsOrDefault(MusterLabels.SWARM_NODE_ID, ""));
      String actual = namesSwarmId ? constraint.value() : attribute(node, constraint.key());
      if (!constraint.isSatisfiedBy(actual)) return Optional.of(constraint.toString());
    }
    return Optional.empty();
  }

  /** The node's value for a constraint key, or an empty string. */
  public static String attribute(NodeRecord node, String key) {
    NodeFacts facts = node.getFacts();
    if (key.startsWith(PlacementConstraint.NODE_LABELS))
      return node.getLabelsOrDefault(key.substring(PlacementConstraint.NODE_LABELS.length()), "");
    if (key.startsWith(PlacementConstraint.ENGINE_LABELS))
      return facts.getEngineLabelsOrDefault(
          key.substring(PlacementConstraint.ENGINE_LABELS.length()), "");
    return switch (key) {
      case "node.id" -> node.getId();
      case "node.hostname" -> node.getName();
      case "node.ip" -> facts.getAddress();
      case "node.role" -> node.getManager() ? "manager" : "worker";
      case "node.platform.os" -> facts.getPlatform().replaceFirst("/.*", "");
      case "node.platform.arch" -> facts.getPlatform().replaceFirst("[^/]*/", "");
      default -> "";
    };
  }

  /** Counts the nodes by reason, as in "2 nodes: node.labels.ssd==true; 1 node: 512 MiB short". */
  public static String summarizeReasons(List<String> reasons) {
    if (reasons.isEmpty()) return "the cluster has no node";
    return reasons.stream()
        .collect(groupingBy(reason -> reason, TreeMap::new, counting()))
        .entrySet()
        .stream()
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .map(
            each ->
                each.getValue() + (each.getValue() == 1 ? " node: " : " nodes: ") + each.getKey())
        .collect(joining("; "));
  }

  private Optional<String> missingHostPath(NodeRecord node) {
    return hostPaths.entrySet().stream()
        .filter(path -> !path.getValue().getNodeIdsList().contains(node.getId()))
        .findFirst()
        .map(path -> "the last deploy did not find " + path.getKey() + " there");
  }

  private Optional<String> wrongPlatform(String platform) {
    List<String> asked = service.spec().getPlacement().getPlatformsList();
    if (!asked.isEmpty()
        && asked.stream().noneMatch(wanted -> CpuArchitectures.runsOn(wanted, platform)))
      return Optional.of("it is " + platform + ", not " + String.join(" or ", asked));
    return PinnedImages.runsOn(service.current().getImage(), platform)
        ? Optional.empty()
        : Optional.of("the image is not built for " + platform);
  }
}
