package dev.muster.agent.network.plan;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Multimaps;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.WireGuardPeer;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Decides, for each other node, whether traffic goes through WireGuard or in plain text. */
public final class PeerPaths {
  /** How far traffic to one peer has come while the cluster switches. It never goes back. */
  public enum Path {
    PLAIN,
    /** Sent through WireGuard. Plain text still passes, until the peer has had time to follow. */
    MOVING,
    ENCRYPTED
  }

  private final String nodeId;
  private final Assignments assignments;
  private final Map<String, Path> switched;
  private final WireGuardLink link;
  private final boolean encryptedOnly;
  private final Set<String> encryptedOnlyPeers;
  private final ImmutableListMultimap<String, WireGuardPeer> byAddress;

  /**
   * Plans one node's paths.
   *
   * @param switched by node id, the peers with which this node has had a handshake
   */
  public PeerPaths(String nodeId, Assignments assignments, Map<String, Path> switched) {
    this.nodeId = nodeId;
    this.assignments = assignments;
    this.switched = switched;
    link = WireGuardLink.of(assignments.getPosition().getClusterId(), nodeId);
    byAddress = Multimaps.index(peers().iterator(), WireGuardPeer::getAddress);
    // A node is missing from the list only just after it has joined.
    encryptedOnly =
        settings().getEncryption() == ENCRYPTION_ON
            || (link().isPresent() && self().map(WireGuardPeer::getEncryptedOnly).orElse(true));
    encryptedOnlyPeers =
        peers()
            .filter(WireGuardPeer::getEncryptedOnly)
            .map(WireGuardPeer::getNodeId)
            .collect(toSet());
  }

  /**
   * Fills in from the earlier assignments what a gateway does not know: everything, if it has not
   * been upgraded yet, and after a restore the keys of the nodes that have not reported again.
   */
  public static Assignments fillUnknownKeys(Assignments given, Assignments earlier) {
    if (!earlier.hasNetworkSettings()) return given;
    if (!given.hasNetworkSettings())
      return given.toBuilder()
          .setNetworkSettings(earlier.getNetworkSettings())
          .addAllWireguardPeers(earlier.getWireguardPeersList())
          .build();
    if (given.getWireguardPeersList().stream().noneMatch(peer -> peer.getPublicKey().isEmpty()))
      return given;
    Map<String, ByteString> known =
        earlier.getWireguardPeersList().stream()
            .collect(toMap(WireGuardPeer::getNodeId, WireGuardPeer::getPublicKey));
    Assignments.Builder filled = given.toBuilder();
    filled.getWireguardPeersBuilderList().stream()
        .filter(peer -> peer.getPublicKey().isEmpty())
        .forEach(peer -> peer.setPublicKey(known.getOrDefault(peer.getNodeId(), ByteString.EMPTY)));
    return filled.build();
  }

  public NetworkSettings settings() {
    return assignments.hasNetworkSettings()
        ? assignments.getNetworkSettings()
        : OverlayConstants.UPGRADED_SETTINGS.toBuilder().setEncryption(ENCRYPTION_OFF).build();
  }

  /** Empty if encryption is off. */
  public Optional<WireGuardLink> link() {
    return Optional.of(link).filter(any -> settings().getEncryption() != ENCRYPTION_OFF);
  }

  public Optional<WireGuardPeer> self() {
    return assignments.getWireguardPeersList().stream()
        .filter(peer -> peer.getNodeId().equals(nodeId))
        .findFirst();
  }

  /** The other nodes. None if encryption is off. */
  public Stream<WireGuardPeer> peers() {
    return assignments.getWireguardPeersList().stream()
        .filter(peer -> !peer.getNodeId().equals(nodeId));
  }

  public Path path(String peerId) {
    if (link().isEmpty()) return Path.PLAIN;
    if (encryptedOnly || encryptedOnlyPeers.contains(peerId)) return Path.ENCRYPTED;
    return switched.getOrDefault(peerId, Path.PLAIN);
  }

  /** The UDP port that must be open for traffic to the peer. */
  public int port(String peerId) {
    return path(peerId) == Path.PLAIN ? settings().getVxlanPort() : settings().getWireguardPort();
  }

  /** The addresses from which the cluster's nodes connect to this one. */
  public List<String> nodeAddresses() {
    Stream<String> inside = peers().map(peer -> link.address(peer.getNumber()));
    return Stream.concat(inside, plainAddresses().stream()).toList();
  }

  /** Where to send for the nodes that have this address. Behind NAT, several can have the same. */
  Stream<String> destinations(String address) {
    List<WireGuardPeer> found = byAddress.get(address);
    if (found.isEmpty()) return Stream.of(address).filter(this::mayBePlain);
    return found.stream().flatMap(peer -> destination(peer).stream());
  }

  /** Where to send for one node. */
  Optional<String> destination(String peerId, String address) {
    return byAddress.get(address).stream()
        .filter(peer -> peer.getNodeId().equals(peerId))
        .findFirst()
        .map(this::destination)
        .orElseGet(() -> Optional.of(address).filter(this::mayBePlain));
  }

  /** The hosts with which plain VXLAN may be exchanged. */
  List<String> plainAddresses() {
    return assignments.getNodesList().stream().filter(this::mayBePlain).toList();
  }

  private Optional<String> destination(WireGuardPeer peer) {
    return path(peer.getNodeId()) == Path.PLAIN
        ? Optional.of(peer.getAddress()).filter(PeerPaths::isRemoteIpv4)
        : Optional.of(link.address(peer.getNumber()));
  }

  private boolean mayBePlain(String address) {
    if (encryptedOnly || !isRemoteIpv4(address)) return false;
    List<WireGuardPeer> found = byAddress.get(address);
    return found.isEmpty()
        || found.stream().anyMatch(peer -> path(peer.getNodeId()) != Path.ENCRYPTED);
  }

  /** Nodes report their own addresses, so each is checked before it goes into a command. */
  public static boolean isRemoteIpv4(String address) {
    return Subnet.address(address).isPresent() && !address.startsWith("127.");
  }
}
