package dev.muster.model.command;

import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static dev.muster.api.v1.Encryption.ENCRYPTION_SWITCHING;
import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.rules.AgentProtocol.Feature.ENCRYPTION;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.EncryptionStatus;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import java.util.List;
import java.util.Optional;

/**
 * Decides which WireGuard key each node uses, which nodes stay out of the networks because they
 * cannot encrypt, and when a cluster has finished switching to encryption.
 */
public final class EncryptionReconciler {
  private EncryptionReconciler() {}

  /** The leader calls this periodically. Usually it writes nothing. */
  public static void decide(Proposal proposal) {
    ClusterView view = proposal.view();
    // A renewal waits for silent agents, whose hosts would not learn the new key.
    boolean mayRenew = view.nodes().stream().allMatch(node -> node.lost() || isHeard(node));
    for (NodeView node : view.nodes()) {
      String refusal = refusal(view, node.record());
      Optional<ByteString> renewed = mayRenew ? renewedKey(view, node) : Optional.empty();
      if (renewed.isEmpty() && refusal.equals(node.record().getEncryptionRefusal())) continue;
      NodeRecord.Builder next = node.record().toBuilder().setEncryptionRefusal(refusal);
      renewed.ifPresent(next::setWireguardKey);
      proposal.put(RecordKind.NODE, next.build());
      if (renewed.isPresent()) {
        proposal.record(EventBuilders.of(EVENT_KIND_NODE, "key-renewed", "").setNode(node.name()));
        // One at a time: the handshakes of two nodes that renew together would cross and fail.
        return;
      }
    }
    if (hasSwitched(view))
      NetworkSettingsChanges.store(
          proposal, view.networkSettings().toBuilder().setEncryption(ENCRYPTION_ON).build());
  }

  /**
   * For a restore, since the backup's keys may have been renewed. Until a node reports again, its
   * peers keep the key that they know.
   */
  public static void forgetKeys(Proposal proposal) {
    for (NodeView node : proposal.view().nodes()) {
      Optional<NodeRecord> kept = proposal.find(RecordKind.NODE, node.id());
      if (kept.isEmpty() || kept.get().getWireguardKey().isEmpty()) continue;
      NodeRecord.Builder next = kept.get().toBuilder().clearWireguardKey();
      next.getFactsBuilder().clearWireguardKeys();
      proposal.put(RecordKind.NODE, next.build());
    }
  }

  /**
   * The node's record with these facts. A key that the node no longer holds is replaced at once.
   */
  static NodeRecord withFacts(ClusterView view, NodeRecord node, NodeFacts facts) {
    NodeRecord.Builder next = node.toBuilder().setFacts(facts);
    next.setEncryptionRefusal(refusal(view, next.build()));
    List<ByteString> held = facts.getWireguardKeysList();
    if (!held.isEmpty() && !held.contains(node.getWireguardKey()) && isUsable(view, held.get(0)))
      next.setWireguardKey(held.get(0));
    return next.build();
  }

  /**
   * While the cluster is switching, the nodes that it had go on serving in plain text, and only new
   * ones are refused. A lone node has nothing to encrypt.
   */
  private static String refusal(ClusterView view, NodeRecord node) {
    if (view.allowsPlainText(node) || view.nodes().size() == 1) return "";
    NodeFacts facts = node.getFacts();
    if (!facts.getEncryptionObstacle().isEmpty())
      return "it cannot encrypt: " + facts.getEncryptionObstacle();
    return !facts.getAddress().isEmpty() && ENCRYPTION.isMissingFrom(node)
        ? "it cannot encrypt until its agent is upgraded"
        : "";
  }

  private static Optional<ByteString> renewedKey(ClusterView view, NodeView node) {
    if (node.down() || node.facts().getWireguardKeysCount() < 2) return Optional.empty();
    return Optional.of(node.facts().getWireguardKeys(1)).filter(key -> isUsable(view, key));
  }

  private static boolean isHeard(NodeView node) {
    return !node.down() && node.report() != null;
  }

  /** A node that claimed another's key would take over that node's place among the peers. */
  private static boolean isUsable(ClusterView view, ByteString key) {
    return key.size() == OverlayConstants.WIREGUARD_KEY_BYTES
        && view.nodes().stream().noneMatch(node -> node.record().getWireguardKey().equals(key));
  }

  /**
   * A lost node needs no report: the others still list it if they never had a handshake with it.
   * Nor does one that never uses plain text.
   */
  private static boolean hasSwitched(ClusterView view) {
    NetworkSettings settings = view.networkSettings();
    if (settings.getEncryption() != ENCRYPTION_SWITCHING) return false;
    var done = EncryptionStatus.newBuilder().setSettings(settings).build();
    List<NodeView> live = view.nodes().stream().filter(node -> !node.lost()).toList();
    return !live.isEmpty()
        && live.stream()
            .allMatch(
                node ->
                    node.record().getEncryptedOnly() || node.status().getEncryption().equals(done));
  }
}
