package dev.muster.agent.network.plan;

import com.google.common.primitives.Ints;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.RestrictedPort;
import dev.muster.rules.Subnet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The bridges, tunnels and published ports that the kernel should hold for one cluster. Every
 * address in it is well formed.
 *
 * @param clustered whether the cluster has other nodes
 * @param wireGuard empty if encryption is off
 * @param nodes the addresses with which the cluster's tunnels may exchange plain text
 * @param restrictedTargets the tasks' own addresses and ports behind the restricted host-mode ports
 * @param swapping the host-mode TCP ports that are passing from a task of Swarm's to one of
 *     Muster's
 */
public record DesiredKernelNetwork(
    List<Bridge> bridges,
    boolean clustered,
    int vxlanPort,
    Optional<WireGuardLink> wireGuard,
    List<String> nodes,
    List<PublishedPort> published,
    List<RestrictedPort> restricted,
    List<Port> restrictedTargets,
    List<Integer> swapping) {
  public static final DesiredKernelNetwork EMPTY =
      new DesiredKernelNetwork(
          List.of(),
          false,
          0,
          Optional.empty(),
          List.of(),
          List.of(),
          List.of(),
          List.of(),
          List.of());

  /**
   * The conntrack mark on connections that Muster's rules have redirected, by which the engine's
   * firewall lets them through.
   */
  public static final String MARK = "0x100000";

  public static final String BRIDGE_PREFIX = "mub";

  /**
   * This node's part of one overlay network.
   *
   * @param mtu zero for the node's default
   * @param peers where to send for each other node on the network
   * @param virtualIps each virtual IP, with the addresses of the tasks behind it
   * @param taskByAddress the id of the task that holds each address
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
      Map<String, String> taskByAddress,
      Set<String> serving) {
    public String name() {
      return bridgeName(vni);
    }

    public String tunnel() {
      return tunnelName(vni);
    }
  }

  /** A published port, with its target unset, and the tasks behind it. */
  public record PublishedPort(Port port, List<Backend> backends) {}

  /** Where one task receives a published port's traffic. */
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
   * Derives the MAC address from the IP address, so that ARP caches stay right when it is reused.
   */
  public static String hardwareAddress(String address) {
    byte[] number = Ints.toByteArray(Subnet.address(address).orElseThrow().intValue());
    return "02:42:" + HexFormat.ofDelimiter(":").formatHex(number);
  }

  /** Even a node on no network needs rules, to keep its containers out of other nodes' tunnels. */
  public boolean needsRules() {
    return !bridges.isEmpty() || clustered;
  }

  /** Whether the two differ only in their ports, which need no device changed. */
  public boolean hasSameDevices(DesiredKernelNetwork other) {
    return bridges.equals(other.bridges)
        && vxlanPort == other.vxlanPort
        && wireGuard.equals(other.wireGuard)
        && nodes.equals(other.nodes);
  }

  public boolean isEmpty() {
    return !needsRules() && restricted.isEmpty() && swapping.isEmpty();
  }

  public DesiredKernelNetwork withoutPublished() {
    return new DesiredKernelNetwork(
        bridges,
        clustered,
        vxlanPort,
        wireGuard,
        nodes,
        List.of(),
        restricted,
        restrictedTargets,
        swapping);
  }
}
