package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_NOT_ENCRYPTED;
import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.Encryption.ENCRYPTION_SWITCHING;
import static dev.muster.rules.AgentProtocol.Feature.ENCRYPTION;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Encryption;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.NetworkSettingsStatus;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.EncryptionStatus;
import dev.muster.store.v1.NodeRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Describes to users the traffic between nodes that should be encrypted, and is not. */
public final class EncryptionMessages {
  // Every peer reports a node that does not encrypt, so lists are capped.
  private static final int MAX_SHOWN = 10;

  private record EncryptedOnlyKey() implements DerivedCache.CacheKey<Boolean> {}

  private EncryptionMessages() {}

  /** One line for each peer to which the node still sends plain text, with the reason. */
  public static List<String> plainText(ClusterView view, NodeView node) {
    EncryptionStatus status = node.status().getEncryption();
    if (status.getPlainPeerCount() == 0
        || view.networkSettings().getEncryption() != ENCRYPTION_SWITCHING) return List.of();
    List<String> lines = new ArrayList<>();
    for (String id : status.getPlainPeersList())
      view.node(id).ifPresent(peer -> lines.add(describe(view, node, peer)));
    int more = status.getPlainPeerCount() - status.getPlainPeersCount();
    if (more > 0)
      lines.add(
          "traffic between %s and %d more nodes is not encrypted".formatted(node.name(), more));
    return lines;
  }

  /** As in "encryption on, WireGuard on 7388/udp, VXLAN on 7389/udp". */
  public static String describe(NetworkSettings settings) {
    String encryption = settings.getEncryption().name().toLowerCase(Locale.ROOT).replace('_', ' ');
    return "%s, WireGuard on %d/udp, VXLAN on %d/udp"
        .formatted(encryption, settings.getWireguardPort(), settings.getVxlanPort());
  }

  /** What a deploy says about the cluster. */
  public static List<String> warnings(ClusterView view) {
    return view.nodes().stream()
        .flatMap(node -> Stream.concat(plainText(view, node).stream(), cutOff(view, node).stream()))
        .distinct()
        .limit(MAX_SHOWN)
        .toList();
  }

  /** The warning for a network that asks for encryption, if the cluster has it turned off. */
  public static Optional<String> ofNetwork(ClusterView view, NetworkSpec network) {
    return network.getEncrypted() && view.networkSettings().getEncryption() == ENCRYPTION_OFF
        ? Optional.of(
            "network %s is not encrypted until you run `muster network settings --encryption on`"
                .formatted(network.getName()))
        : Optional.empty();
  }

  /** The settings, and what keeps them from being in force on every node that is not lost. */
  public static NetworkSettingsStatus status(ClusterView view, NetworkSettings settings) {
    List<String> pending =
        view.nodes().stream()
            .filter(node -> !node.lost())
            .flatMap(node -> pending(view, node, settings))
            .distinct()
            .limit(MAX_SHOWN)
            .toList();
    if (pending.isEmpty() && settings.getEncryption() == ENCRYPTION_SWITCHING)
      pending = List.of("the nodes still accept plain text");
    return NetworkSettingsStatus.newBuilder().setSettings(settings).addAllPending(pending).build();
  }

  /** The problems of the nodes that have the service's tasks on a network. */
  static List<ServiceProblem> of(ClusterView view, ServiceView service) {
    List<ServiceProblem> problems = new ArrayList<>();
    for (NodeView node : view.nodes()) {
      EncryptionStatus status = node.status().getEncryption();
      if (status.getPlainPeerCount() == 0 && cutOff(view, node).isEmpty()) continue;
      if (Stream.concat(Stream.of(node.id()), status.getPlainPeersList().stream())
          .noneMatch(id -> FirewalledPortMessages.runsOn(view, service, id))) continue;
      Timestamp since =
          status.hasPlainSince() ? status.getPlainSince() : node.status().getConnectTime();
      Stream.concat(plainText(view, node).stream(), cutOff(view, node).stream())
          .filter(
              line ->
                  problems.stream()
                      .noneMatch(known -> known.getProblem().getMessage().equals(line)))
          .map(line -> ServiceProblems.singleOccurrence(CAUSE_NOT_ENCRYPTED, line, since))
          .map(problem -> ServiceProblems.describe(service.name(), problem).setCurrent(true))
          .forEach(problem -> problems.add(problem.addNodes(node.name()).build()));
      if (problems.size() >= MAX_SHOWN) break;
    }
    return problems;
  }

  private static Stream<String> pending(ClusterView view, NodeView node, NetworkSettings settings) {
    if (node.lacks(ENCRYPTION))
      return settings.getEncryption() == ENCRYPTION_OFF
          ? Stream.empty()
          : Stream.of("the agent of " + node.name() + " is not upgraded yet");
    if (!node.status().getEncryption().getSettings().equals(settings))
      return Stream.of(
          node.name() + " has not applied them" + (node.down() ? ": its agent is silent" : " yet"));
    return Stream.concat(plainText(view, node).stream(), cutOff(view, node).stream());
  }

  private static Optional<String> cutOff(ClusterView view, NodeView node) {
    String refusal = node.record().getEncryptionRefusal();
    Encryption encryption = view.networkSettings().getEncryption();
    if (!refusal.isEmpty() && encryption != ENCRYPTION_OFF)
      return Optional.of(
          "%s exchanges no traffic with other nodes, not even for published ports, as %s"
              .formatted(node.name(), refusal));
    boolean cannotEncrypt =
        node.lacks(ENCRYPTION) || !node.facts().getEncryptionObstacle().isEmpty();
    if (encryption != ENCRYPTION_SWITCHING
        || !cannotEncrypt
        || node.record().getEncryptedOnly()
        || !hasEncryptedOnlyNode(view)) return Optional.empty();
    return fault(node)
        .map(
            fault ->
                "%s exchanges no traffic with the nodes that joined during the switch: %s"
                    .formatted(node.name(), fault));
  }

  private static boolean hasEncryptedOnlyNode(ClusterView view) {
    return view.cachedForKind(
        RecordKind.NODE,
        new EncryptedOnlyKey(),
        () -> view.all(RecordKind.NODE).stream().anyMatch(NodeRecord::getEncryptedOnly));
  }

  /** Both nodes of a pair get the same line, so that lists can show it once. */
  private static String describe(ClusterView view, NodeView node, NodeView peer) {
    boolean inOrder = node.name().compareTo(peer.name()) < 0;
    NodeView first = inOrder ? node : peer;
    NodeView second = inOrder ? peer : node;
    String blocked = "port " + view.networkSettings().getWireguardPort() + "/udp is blocked";
    return "traffic between %s and %s is NOT ENCRYPTED: %s"
        .formatted(
            first.name(), second.name(), fault(first).or(() -> fault(second)).orElse(blocked));
  }

  private static Optional<String> fault(NodeView node) {
    if (node.lacks(ENCRYPTION))
      return Optional.of("the agent of " + node.name() + " is not upgraded yet");
    if (node.down()) return Optional.of("the agent of " + node.name() + " is silent");
    String obstacle = node.facts().getEncryptionObstacle();
    if (!obstacle.isEmpty()) return Optional.of(node.name() + " cannot encrypt: " + obstacle);
    return node.record().getWireguardKey().isEmpty()
        ? Optional.of(node.name() + " has not sent its key yet")
        : Optional.empty();
  }
}
