package dev.muster.agent.network.plan;

import dev.muster.api.v1.Port;
import dev.muster.rules.Subnet;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * All that the kernel should hold for one cluster. Every address in it is a well-formed IPv4 one.
 *
 * @param nodes the addresses that may send into the cluster's tunnels
 */
public record NetworkLayout(List<Bridge> bridges, List<String> nodes, List<Published> published) {
  public static final NetworkLayout EMPTY = new NetworkLayout(List.of(), List.of(), List.of());

  /**
   * Set on the connections that Muster's rules have redirected, for the engine's rules to let
   * through.
   */
  public static final String MARK = "0x100000";

  public static final String BRIDGE_PREFIX = "mub";

  /**
   * This node's part of one network.
   *
   * @param mtu zero leaves it to the node
   * @param peers the addresses of the other members' nodes
   * @param virtualIps each with the addresses of the tasks that it leads to
   * @param tenants by address, each task's id
   * @param serving the ids of this node's own tasks that get traffic
   */
  public record Bridge(
      String network,
      int vni,
      String gateway,
      int prefix,
      int mtu,
      boolean internal,
      List<String> peers,
      Map<String, List<String>> virtualIps,
      Map<String, String> tenants,
      Set<String> serving) {
    public String name() {
      return bridgeName(vni);
    }

    public String tunnel() {
      return tunnelName(vni);
    }
  }

  /** A published port, without a target, and where it leads. */
  public record Published(Port port, List<Backend> backends) {}

  /** One task's end of a published port. */
  public record Backend(String address, int port) {}

  public static String bridgeName(int vni) {
    return BRIDGE_PREFIX + "%06x".formatted(vni);
  }

  public static String tunnelName(int vni) {
    return "mux%06x".formatted(vni);
  }

  public static boolean isBridgeName(String device) {
    return device.matches(BRIDGE_PREFIX + "[0-9a-f]{6}");
  }

  /**
   * It follows from the address, so that neighbours' caches stay right when the address is reused.
   */
  public static String hardwareAddress(String address) {
    byte[] number =
        ByteBuffer.allocate(Integer.BYTES)
            .putInt(Subnet.address(address).orElseThrow().intValue())
            .array();
    return "02:42:" + HexFormat.ofDelimiter(":").formatHex(number);
  }

  /** A node on no network must still keep its containers out of the other nodes' tunnels. */
  public boolean needsRules() {
    return !bridges.isEmpty() || nodes.size() > 1;
  }
}
