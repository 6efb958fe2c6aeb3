package dev.muster.model.command;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static dev.muster.api.v1.Encryption.ENCRYPTION_SWITCHING;
import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.Encryption;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.AgentProtocol;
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
    for (NodeView node : view.nodes()) {
      String refusal = refusal(view, node.record(), node.facts());
      Optional<ByteString> renewed = renewedKey(view, node.record());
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
    NodeRecord.Builder next =
        node.toBuilder().setFacts(facts).setEncryptionRefusal(refusal(view, node, facts));
    List<ByteString> held = facts.getWireguardKeysList();
    if (!held.isEmpty() && !held.contains(node.getWireguardKey()) && isUsable(view, held.get(0)))
      next.setWireguardKey(held.get(0));
    return next.build();
  }

  /**
   * While the cluster is switching, the nodes that it had go on serving in plain text, and only new
   * ones are refused. A lone node has nothing to encrypt.
   */
  private static String refusal(ClusterView view, NodeRecord node, NodeFacts facts) {
    Encryption encryption = view.networkSettings().getEncryption();
    boolean admitted = node.hasFacts() && node.getEncryptionRefusal().isEmpty();
    if (encryption == ENCRYPTION_OFF
        || (encryption == ENCRYPTION_SWITCHING && admitted)
        || view.nodes().size() == 1) return "";
    if (!facts.getEncryptionObstacle().isEmpty())
      return "it cannot encrypt: " + facts.getEncryptionObstacle();
    boolean outdated = !facts.getAddress().isEmpty() && facts.getProtocol() < AgentProtocol.VERSION;
    return outdated && encryption == ENCRYPTION_ON
        ? "it cannot encrypt until its agent is upgraded"
        : "";
  }

  /** A renewal waits for silent agents, whose hosts would not learn the new key. */
  private static Optional<ByteString> renewedKey(ClusterView view, NodeRecord node) {
    if (node.getFacts().getWireguardKeysCount() < 2) return Optional.empty();
    return Optional.of(node.getFacts().getWireguardKeys(1))
        .filter(key -> view.hasNode(node.getId(), self -> !self.down()))
        .filter(key -> view.nodes().stream().allMatch(peer -> peer.lost() || isHeard(peer)))
        .filter(key -> isUsable(view, key));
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
   */
  private static boolean hasSwitched(ClusterView view) {
    NetworkSettings settings = view.networkSettings();
    if (settings.getEncryption() != ENCRYPTION_SWITCHING) return false;
    var done = EncryptionStatus.newBuilder().setSettings(settings).build();
    List<NodeView> live = view.nodes().stream().filter(node -> !node.lost()).toList();
    return !live.isEmpty()
        && live.stream().allMatch(node -> node.status().getEncryption().equals(done));
  }
}
