package dev.muster.agent.network.plan;

import static java.util.stream.Collectors.toMap;

import com.google.protobuf.ByteString;
import dev.muster.protocol.v1.WireGuardPeer;
import dev.muster.rules.OverlayConstants;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * What a node's WireGuard device should hold, and the changes that bring it there.
 *
 * @param address the node's own, inside WireGuard
 */
public record WireGuardConfig(
    WireGuardLink link, String address, int port, int mtu, List<Peer> peers) {
  // Keeps a NAT's mapping open. A node cannot tell whether it is behind one.
  private static final String KEEPALIVE_SECONDS = "25";
  // WireGuard discards a session of this age.
  private static final Duration SESSION_LIFETIME = Duration.ofMinutes(3);

  /**
   * Another node.
   *
   * @param endpoint empty if the node's address is of no use here, so that it must call first
   */
  public record Peer(String nodeId, String publicKey, String allowedIp, String endpoint) {}

  /** A peer as the device holds it. Its endpoint is where it was last heard from. */
  public record HeldPeer(
      String publicKey, String allowedIp, String endpoint, Instant lastHandshake) {
    public boolean hasHadHandshake() {
      return lastHandshake.isAfter(Instant.EPOCH);
    }
  }

  /** What the device holds. */
  public record Held(String publicKey, int port, Map<String, HeldPeer> peers) {
    /** Reads the output of "wg show DEVICE dump", and keeps none of its private keys. */
    public static Held parse(String dump) {
      List<String[]> rows =
          dump.lines().map(line -> line.replace("(none)", "").split("\t", -1)).toList();
      Map<String, HeldPeer> peers =
          rows.stream()
              .skip(1)
              .map(
                  row ->
                      new HeldPeer(
                          row[0], row[3], row[2], Instant.ofEpochSecond(Long.parseLong(row[4]))))
              .collect(toMap(HeldPeer::publicKey, peer -> peer));
      return new Held(rows.get(0)[1], Integer.parseInt(rows.get(0)[2]), peers);
    }
  }

  /** Empty if the node needs no device: encryption is off, or there is no other node. */
  public static Optional<WireGuardConfig> of(PeerPaths paths, int mtu) {
    if (paths.link().isEmpty() || paths.self().isEmpty() || paths.peers().findAny().isEmpty())
      return Optional.empty();
    WireGuardLink link = paths.link().get();
    int port = paths.settings().getWireguardPort();
    List<Peer> peers =
        paths
            .peers()
            .filter(peer -> peer.getPublicKey().size() == OverlayConstants.WIREGUARD_KEY_BYTES)
            .map(peer -> peer(link, peer, port))
            .toList();
    return Optional.of(
        new WireGuardConfig(link, link.address(paths.self().get().getNumber()), port, mtu, peers));
  }

  public static String text(ByteString key) {
    return Base64.getEncoder().encodeToString(key.toByteArray());
  }

  /**
   * The arguments for "wg set" that make the device's peers match. A peer that is heard from keeps
   * its endpoint, since behind NAT it cannot be reached at the one that it advertises.
   *
   * @param before the peers that were applied last; none after a restart
   * @param callAll whether to begin a handshake with every peer, as this node's key has changed
   */
  public List<String> peerChanges(Held held, List<Peer> before, boolean callAll, Instant now) {
    Map<String, HeldPeer> byAllowedIp =
        held.peers().values().stream()
            .collect(toMap(HeldPeer::allowedIp, peer -> peer, (one, other) -> one));
    Map<String, String> earlierEndpoints =
        before.stream().collect(toMap(Peer::nodeId, Peer::endpoint));
    Set<String> unwanted = new TreeSet<>(held.peers().keySet());
    List<String> arguments = new ArrayList<>();
    for (Peer peer : peers) {
      unwanted.remove(peer.publicKey());
      // By address, so that a renewed key inherits the old one's endpoint.
      Optional<HeldPeer> found = Optional.ofNullable(byAllowedIp.get(peer.allowedIp()));
      boolean moved =
          !earlierEndpoints.getOrDefault(peer.nodeId(), peer.endpoint()).equals(peer.endpoint());
      String endpoint =
          found
              .filter(old -> !moved && old.lastHandshake().plus(SESSION_LIFETIME).isAfter(now))
              .map(HeldPeer::endpoint)
              .orElse(peer.endpoint());
      boolean matches =
          found
              .filter(old -> old.publicKey().equals(peer.publicKey()))
              .filter(old -> endpoint.isEmpty() || old.endpoint().equals(endpoint))
              .isPresent();
      if (matches && !callAll) continue;
      // Turning the keepalive on sends one at once.
      arguments.addAll(List.of("peer", peer.publicKey(), "persistent-keepalive", "off"));
      arguments.addAll(List.of("peer", peer.publicKey(), "allowed-ips", peer.allowedIp()));
      if (!endpoint.isEmpty()) arguments.addAll(List.of("endpoint", endpoint));
      arguments.addAll(List.of("persistent-keepalive", KEEPALIVE_SECONDS));
    }
    unwanted.forEach(key -> arguments.addAll(List.of("peer", key, "remove")));
    return arguments;
  }

  private static Peer peer(WireGuardLink link, WireGuardPeer peer, int port) {
    String endpoint =
        PeerPaths.isRemoteIpv4(peer.getAddress()) ? peer.getAddress() + ":" + port : "";
    return new Peer(
        peer.getNodeId(),
        text(peer.getPublicKey()),
        link.address(peer.getNumber()) + "/32",
        endpoint);
  }
}
