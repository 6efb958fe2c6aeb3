package dev.muster.model.assignment;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.WireGuardPeer;
import dev.muster.store.v1.NodeRecord;
import java.util.List;

/** Builds the one list of WireGuard peers that all nodes' assignments share. */
final class WireGuardPeers {
  private record PeersKey() implements DerivedCache.CacheKey<List<WireGuardPeer>> {}

  // The list is compared with its previous version for every node. Interned peers compare by
  // identity and keep their hash codes.
  private static final Interner<WireGuardPeer> PEERS = Interners.newWeakInterner();

  private WireGuardPeers() {}

  static List<WireGuardPeer> of(ClusterView view) {
    return view.cachedForKind(
        RecordKind.NODE,
        new PeersKey(),
        () ->
            view.all(RecordKind.NODE).stream()
                .filter(node -> node.hasFacts() && !node.getLockedOut())
                .map(node -> PEERS.intern(peer(node)))
                .toList());
  }

  private static WireGuardPeer peer(NodeRecord node) {
    return WireGuardPeer.newBuilder()
        .setNodeId(node.getId())
        .setNumber(node.getNumber())
        .setAddress(node.getFacts().getAddress())
        .setPublicKey(node.getWireguardKey())
        .setEncryptedOnly(node.getEncryptedOnly())
        .build();
  }
}
