package dev.muster.agent.network.plan;

import static dev.muster.rules.OverlayConstants.DEFAULT_MTU;

import java.util.List;

/**
 * What the tunnels need to know of the host's link to the other nodes.
 *
 * @param address the node's address. Empty behind NAT, where no device has it.
 * @param defaultMtu the MTU of a network that sets none
 */
public record Uplink(String address, int defaultMtu) {
  public static final Uplink UNKNOWN = new Uplink("", DEFAULT_MTU);
  static final int VXLAN_OVERHEAD = 50;
  private static final int WIREGUARD_OVERHEAD = 60;
  private static final int WIREGUARD_PADDING = 16;

  public static Uplink find(String address, List<NetworkDevice> devices) {
    return devices.stream()
        .filter(link -> link.hasAddress(address) && !address.startsWith("127."))
        .findFirst()
        .map(link -> new Uplink(address, Math.min(DEFAULT_MTU, link.mtu() - VXLAN_OVERHEAD)))
        .orElse(UNKNOWN);
  }

  /** The network's own MTU, or the default if that is zero. */
  public int mtu(int networkMtu) {
    return networkMtu == 0 ? defaultMtu : networkMtu;
  }

  /**
   * The largest packet that WireGuard can send on a link that just fits the network's plain VXLAN.
   */
  public int wireGuardMtu(int networkMtu) {
    int room = mtu(networkMtu) + VXLAN_OVERHEAD - WIREGUARD_OVERHEAD;
    return room - room % WIREGUARD_PADDING;
  }
}
