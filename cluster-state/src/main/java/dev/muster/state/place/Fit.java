package dev.muster.state.place;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.muster.rules.Architectures;
import dev.muster.rules.Constraint;
import dev.muster.state.model.ServiceView;
import dev.muster.state.spec.Pins;
import dev.muster.state.spec.Specs;
import dev.muster.store.v1.HostPathRecord;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Which nodes one service may be on at all. It goes by the ledger alone, since its answer moves and
 * stops tasks.
 */
public final class Fit {
  private final ServiceView service;
  private final List<Constraint> constraints;
  private final Map<String, HostPathRecord> hostPaths;
  private final Map<String, Optional<String>> byPlatform = new HashMap<>();

  public Fit(ServiceView service) {
    this.service = service;
    constraints =
        service.spec().getPlacement().getConstraintsList().stream().map(Constraint::parse).toList();
    // A global service must not pass over a node in silence. Its task there says what is missing.
    hostPaths =
        Specs.global(service.spec())
            ? Map.of()
            : HostPathRules.required(service.record(), service.spec());
  }

  /** What is against the node, in a few words. */
  public Optional<String> objection(NodeRecord node) {
    if (node.getAvailability() == AVAILABILITY_DRAIN) return Optional.of("it is drained");
    return unmet(constraints, node)
        .or(() -> byPlatform.computeIfAbsent(node.getFacts().getPlatform(), this::wrongPlatform))
        .or(() -> missingHostPath(node));
  }

  public static Optional<String> unmet(List<Constraint> constraints, NodeRecord node) {
    for (Constraint constraint : constraints) {
      if (!constraint.metBy(value(node, constraint.key())))
        return Optional.of(constraint.toString());
    }
    return Optional.empty();
  }

  /** What the node has under a constraint's key; empty if nothing. */
  public static String value(NodeRecord node, String key) {
    NodeFacts facts = node.getFacts();
    if (key.startsWith(Constraint.NODE_LABELS))
      return node.getLabelsOrDefault(key.substring(Constraint.NODE_LABELS.length()), "");
    if (key.startsWith(Constraint.ENGINE_LABELS))
      return facts.getEngineLabelsOrDefault(key.substring(Constraint.ENGINE_LABELS.length()), "");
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

  /** As in "2 nodes: node.labels.ssd==true; 1 node: 512 MiB short", from each node's reason. */
  public static String tally(List<String> reasons) {
    if (reasons.isEmpty()) return "the cluster has no node";
    return reasons.stream()
        .collect(groupingBy(reason -> reason, TreeMap::new, counting()))
        .entrySet()
        .stream()
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .map(
            reason ->
                reason.getValue()
                    + (reason.getValue() == 1 ? " node: " : " nodes: ")
                    + reason.getKey())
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
        && asked.stream().noneMatch(wanted -> Architectures.runsOn(wanted, platform)))
      return Optional.of("it is " + platform + ", not " + String.join(" or ", asked));
    return Pins.runsOn(service.current().getImage(), platform)
        ? Optional.empty()
        : Optional.of("the image is not built for " + platform);
  }
}
