package dev.muster.agent.network;

import static dev.muster.agent.network.plan.NetworkDeviceCommands.FLOOD_MAC;
import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.agent.network.plan.DesiredKernelNetwork.PublishedPort;
import dev.muster.agent.network.plan.FirewallTable;
import dev.muster.agent.network.plan.HostRoutes;
import dev.muster.agent.network.plan.HostRoutes.Route;
import dev.muster.agent.network.plan.NetworkDevice;
import dev.muster.agent.network.plan.NetworkDeviceCommands;
import dev.muster.agent.network.plan.NftablesRuleset;
import dev.muster.agent.network.plan.Uplink;
import dev.muster.agent.network.plan.WireGuardLink;
import dev.muster.api.v1.Port;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Programs one cluster's networks into Linux through ip, bridge and nft. The devices and rules stay
 * when the agent exits. Every method blocks, and only one {@link #apply} may run at a time.
 */
public final class LinuxKernelNetwork {
  private static final Logger LOG = LoggerFactory.getLogger(LinuxKernelNetwork.class);

  /**
   * What was found on the host when a layout was applied.
   *
   * @param canForwardPorts whether the engine's firewall can be opened for published ports. If not,
   *     the proxy carries them.
   */
  record State(HostRoutes routes, Uplink uplink, boolean canForwardPorts) {
    static final State UNKNOWN = new State(HostRoutes.NONE, Uplink.UNKNOWN, true);
  }

  private final String clusterId;
  private final String address;
  private final String table;
  private final HostFirewall firewall;
  private DesiredKernelNetwork applied = DesiredKernelNetwork.EMPTY;
  private String rules = "";
  private List<Route> routes = List.of();
  private State state = State.UNKNOWN;
  private boolean canForwardPorts = true;

  /** The address is the one at which the other nodes reach this node. */
  public LinuxKernelNetwork(String clusterId, String address) {
    this.clusterId = clusterId;
    this.address = address;
    table = FirewallTable.PREFIX + clusterId;
    firewall = new HostFirewall(table);
  }

  /**
   * Why the kernel cannot be programmed; empty if it can. Tests the host by creating a tunnel and
   * having the kernel check a full sample ruleset.
   */
  public String unsupportedReason() {
    if (!System.getProperty("os.name").equals("Linux")) return "the agent does not run on Linux";
    if (Subnet.address(address).isEmpty()) return "its address " + address + " is not an IPv4 one";
    List<String> missing =
        Stream.of("ip", "bridge", "nft")
            .filter(program -> NetworkToolRunner.find(program).isEmpty())
            .toList();
    if (!missing.isEmpty())
      return "it lacks " + String.join(", ", missing) + "; install iproute2 and nftables";
    var bridge =
        new DesiredKernelNetwork.Bridge(
            "probe",
            OverlayConstants.FIRST_VNI,
            "192.0.2.1",
            24,
            0,
            false,
            List.of(),
            Map.of("192.0.2.2", List.of("192.0.2.3")),
            Map.of(),
            Set.of());
    var published =
        new PublishedPort(
            Port.newBuilder().setPublished(1).setProtocol(PROTOCOL_UDP).build(),
            List.of(new DesiredKernelNetwork.Backend("192.0.2.3", 1)));
    try {
      tryDevice("vxlan id 1 dstport 1");
      var sample =
          new DesiredKernelNetwork(
              List.of(bridge),
              true,
              1,
              Optional.of(WireGuardLink.of(clusterId, "probe")),
              List.of(address),
              List.of(published),
              List.of(),
              List.of(),
              List.of());
      NetworkToolRunner.pipe(
          NftablesRuleset.of(table, sample, Uplink.UNKNOWN), "nft --check --file -");
      return "";
    } catch (IOException e) {
      String message = String.valueOf(e.getMessage());
      return message.contains("not permitted")
          ? "its agent may not program the kernel; run it as root, or with NET_ADMIN"
          : message;
    }
  }

  /** Makes a device of this type and deletes it again. */
  static void tryDevice(String type) throws IOException {
    String probe =
        "mup%06x".formatted(ThreadLocalRandom.current().nextInt(OverlayConstants.END_OF_VNIS));
    NetworkToolRunner.pipe(
        "link add " + probe + " type " + type + "\nlink delete " + probe + "\n", "ip -batch -");
  }

  /** Applies what differs from the last layout. A repair also restores what others have changed. */
  State apply(DesiredKernelNetwork layout, boolean repair) throws IOException {
    if (repair || layout.bridges().isEmpty() != applied.bridges().isEmpty())
      canForwardPorts = firewall.reconcile(!layout.bridges().isEmpty());
    // Rules go before devices, because they hide a new bridge's virtual IPs from other hosts.
    boolean devicesChange = repair || !layout.hasSameDevices(applied);
    List<NetworkDevice> devices = devicesChange ? readDevices(layout) : List.of();
    Uplink uplink = devicesChange ? Uplink.find(address, devices) : state.uplink();
    String wanted =
        NftablesRuleset.of(table, canForwardPorts ? layout : layout.withoutPublished(), uplink);
    if (!wanted.equals(rules) || (repair && rulesFlushed(layout)))
      NetworkToolRunner.pipe(wanted, "nft --file -");
    rules = wanted;
    if (devicesChange) applyDevices(layout, devices, uplink, repair);
    applied = layout;
    return state;
  }

  /**
   * Labels a network's bridge as the cluster's, so that it is deleted once unused. A starting
   * engine recreates a missing bridge without the label, and never deletes it. Any thread may call
   * this.
   */
  public void labelBridge(String bridge, String network) {
    try {
      NetworkToolRunner.run(
          "ip link set dev", bridge, "alias", NetworkDeviceCommands.alias(clusterId, network));
    } catch (IOException e) {
      LOG.trace("The bridge is gone already", e);
    }
  }

  private void applyDevices(
      DesiredKernelNetwork layout, List<NetworkDevice> devices, Uplink uplink, boolean repair)
      throws IOException {
    var commands = new NetworkDeviceCommands(clusterId, uplink, devices, layout);
    runBatch("ip", commands.forIp());
    runBatch("bridge", commands.forBridge());
    try {
      runBatch("bridge", commands.forTasks(layout, applied));
    } catch (IOException e) {
      LOG.trace("Some devices or entries were gone already", e);
    }
    TunnelReceiveOffload.apply(layout);
    if (repair) routes = routes();
    state = new State(HostRoutes.of(commands.foreignSubnets(), routes), uplink, canForwardPorts);
  }

  private static List<Route> routes() throws IOException {
    return query("ip -json -4 route show table all type unicast")
        .map(
            route ->
                new Route(
                    route.getString("dst"),
                    route.getString("dev", ""),
                    route.getString("table", "main")))
        .toList();
  }

  private boolean rulesFlushed(DesiredKernelNetwork layout) {
    boolean flushed =
        (layout.needsRules() && chainFlushed("ip", "forward"))
            || (!layout.bridges().isEmpty() && chainFlushed("bridge", "arriving"))
            || (!layout.restricted().isEmpty() && chainFlushed("inet", "sources"));
    if (flushed) LOG.warn("The firewall's table {} was flushed, and is made again", table);
    return flushed;
  }

  private boolean chainFlushed(String family, String chain) {
    try {
      return !NetworkToolRunner.run("nft list chain", family, table, chain).contains(" drop");
    } catch (IOException missing) {
      return true;
    }
  }

  static void runBatch(String program, List<String> lines) throws IOException {
    if (!lines.isEmpty())
      NetworkToolRunner.pipe(String.join("\n", lines) + "\n", program + " -force -batch -");
  }

  private static List<NetworkDevice> readDevices(DesiredKernelNetwork layout) throws IOException {
    Map<String, List<JsonObject>> entries =
        layout.bridges().isEmpty() ? Map.of() : forwardingEntries();
    // Only "ip link" prints aliases, and only "ip address" prints addresses. With -details,
    // Ubuntu's ip prints broken JSON for tunnels.
    Map<String, JsonObject> addresses =
        query("ip -json -4 address show")
            .filter(link -> link.containsKey("ifname"))
            .collect(toMap(link -> link.getString("ifname"), link -> link));
    return query("ip -json link show").map(link -> device(link, addresses, entries)).toList();
  }

  /** Each tunnel's forwarding entries. */
  private static Map<String, List<JsonObject>> forwardingEntries() throws IOException {
    return query("bridge -json fdb show")
        .filter(row -> row.containsKey("dst"))
        .collect(groupingBy(row -> row.getString("ifname")));
  }

  private static NetworkDevice device(
      JsonObject link, Map<String, JsonObject> addressed, Map<String, List<JsonObject>> entries) {
    String name = link.getString("ifname");
    JsonObject found = addressed.getOrDefault(name, new JsonObject());
    List<String> addresses =
        found.getJsonArray("addr_info", new JsonArray()).stream()
            .map(JsonObject.class::cast)
            .filter(one -> one.containsKey("local"))
            .map(one -> one.getString("local") + "/" + one.getInteger("prefixlen"))
            .toList();
    Set<String> peers = new HashSet<>();
    Map<String, String> learnt = new HashMap<>();
    for (JsonObject entry : entries.getOrDefault(name, List.of())) {
      if (FLOOD_MAC.equals(entry.getString("mac"))) peers.add(entry.getString("dst"));
      else learnt.put(entry.getString("mac"), entry.getString("dst"));
    }
    return new NetworkDevice(
        name,
        link.getString("ifalias", ""),
        link.getString("address", ""),
        link.getString("master", ""),
        link.getInteger("mtu", 0),
        link.getJsonArray("flags", new JsonArray()).contains("UP"),
        addresses,
        peers,
        learnt);
  }

  /** Runs a command that prints a JSON array of objects. */
  static Stream<JsonObject> query(String command) throws IOException {
    String json = NetworkToolRunner.run(command);
    return new JsonArray(json.isBlank() ? "[]" : json).stream().map(JsonObject.class::cast);
  }
}
