package dev.muster.agent.network.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.muster.rules.Subnet;

/**
 * The name of a node's WireGuard device, and the addresses that the cluster's nodes have inside it.
 * Both are derived from ids. The addresses lie in the range that IPv4 reserves for future use, so
 * they shadow no host's route and no network.
 */
public record WireGuardLink(String device, Subnet range) {
  /**
   * Marks the tunnels' packets, so that they get a route with no limit on their size. A tunnel
   * would otherwise refuse a task's packet that is too large for WireGuard and may not be
   * fragmented, with an error that never reaches a task that called a virtual IP. The value is one
   * for local use.
   */
  public static final int TUNNEL_DSCP = 3;

  /** The same, as the whole byte that ip takes. */
  public static final String TUNNEL_TOS = "0x%02x".formatted(TUNNEL_DSCP << 2);

  private static final Subnet FIRST_RANGE = Subnet.ofRange("242.0.0.0/12");
  private static final int RANGES = 128;
  private static final int NODE_DIGITS = 4;

  public static WireGuardLink of(String clusterId, String nodeId) {
    int hash = Hashing.crc32c().hashString(clusterId, UTF_8).asInt();
    String node = Hashing.crc32c().hashString(nodeId, UTF_8).toString().substring(0, NODE_DIGITS);
    long first = FIRST_RANGE.first() + Math.floorMod(hash, RANGES) * FIRST_RANGE.size();
    // With the bridges' prefix, the rules that let them through a host's firewall cover it too.
    // The node is in it because wireguard-go names its socket after the device, in a folder that
    // all the network namespaces of a machine share.
    String device = DesiredKernelNetwork.BRIDGE_PREFIX + "w%07x".formatted(hash >>> 4) + node;
    return new WireGuardLink(device, new Subnet(first, FIRST_RANGE.prefix()));
  }

  /** How the names of the cluster's devices begin, on every node. */
  public String devicePrefix() {
    return device.substring(0, device.length() - NODE_DIGITS);
  }

  public String address(int nodeNumber) {
    return Subnet.text(range.first() + nodeNumber);
  }

  /**
   * A second address that every node has. Arriving VXLAN is redirected to it, because even a
   * firewall that Muster may not edit, such as firewalld, accepts redirected packets.
   */
  public String arrivalAddress() {
    return Subnet.text(range.first() + range.hostCount());
  }
}
