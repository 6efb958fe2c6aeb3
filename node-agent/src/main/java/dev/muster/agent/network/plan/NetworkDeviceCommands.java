package dev.muster.agent.network.plan;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.network.plan.DesiredKernelNetwork.Bridge;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.Subnet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Computes the ip and bridge commands that turn the host's devices into those of a layout. Devices
 * that already match need no commands.
 */
public final class NetworkDeviceCommands {

  /** The forwarding entries for this address list the peers that a tunnel floods frames to. */
  public static final String FLOOD_MAC = "00:00:00:00:00:00";

  private final String clusterId;
  private final Map<String, NetworkDevice> devices;
  private final Uplink uplink;
  private final String source;
  private final int port;
  private final boolean encrypted;
  private final List<String> ipCommands = new ArrayList<>();
  private final List<String> bridgeCommands = new ArrayList<>();

  public NetworkDeviceCommands(
      String clusterId, Uplink uplink, List<NetworkDevice> found, DesiredKernelNetwork layout) {
    this.clusterId = clusterId;
    devices = found.stream().collect(toMap(NetworkDevice::name, link -> link));
    this.uplink = uplink;
    encrypted = layout.wireGuard().isPresent();
    // With WireGuard, the source depends on the peer, so the kernel picks it.
    source = encrypted ? "" : uplink.address();
    port = layout.vxlanPort();
    Set<String> wanted =
        layout.bridges().stream()
            .flatMap(bridge -> Stream.of(bridge.name(), bridge.tunnel()))
            .collect(toSet());
    found.stream()
        .filter(link -> isOwned(link) && !wanted.contains(link.name()))
        .forEach(link -> ipCommands.add("link delete " + link.name()));
    for (Bridge bridge : layout.bridges()) {
      addBridge(bridge);
      addTunnel(bridge);
    }
  }

  /** The device alias that labels a device as the cluster's. */
  public static String alias(String clusterId, String network) {
    return "muster:" + clusterId + ":" + (ObjectNames.isValid(network) ? network : "");
  }

  /** Lines for "ip -batch". */
  public List<String> forIp() {
    return ipCommands;
  }

  /** Lines for "bridge -batch", to run after those for ip. */
  public List<String> forBridge() {
    return bridgeCommands;
  }

  /** The subnets of the host's devices that are not the cluster's. */
  public List<String> foreignSubnets() {
    return devices.values().stream()
        .filter(link -> !isOwned(link) && !link.name().equals("lo"))
        .flatMap(link -> link.addresses().stream())
        .map(range -> Subnet.ofRange(range).toString())
        .distinct()
        .sorted()
        .toList();
  }

  /** Lines for "bridge -batch" that may fail, since a container's device can vanish at any time. */
  public List<String> forTasks(DesiredKernelNetwork layout, DesiredKernelNetwork before) {
    List<String> lines = new ArrayList<>();
    Map<Integer, Map<String, String>> known =
        before.bridges().stream().collect(toMap(Bridge::vni, Bridge::taskByAddress));
    for (Bridge bridge : layout.bridges()) {
      // Hairpin mode, because a task that calls its own service may be sent to itself.
      devices.values().stream()
          .filter(
              link -> link.master().equals(bridge.name()) && !link.name().equals(bridge.tunnel()))
          .forEach(link -> lines.add("link set dev " + link.name() + " hairpin on"));
      // Forget what was learnt of a peer that has gone, or whose traffic now takes another path.
      Set<String> peers = Set.copyOf(bridge.peers());
      Stream.ofNullable(devices.get(bridge.tunnel()))
          .flatMap(tunnel -> tunnel.learnt().entrySet().stream())
          .filter(
              entry ->
                  PeerPaths.isRemoteIpv4(entry.getValue()) && !peers.contains(entry.getValue()))
          .forEach(
              entry ->
                  lines.add("fdb delete " + entry.getKey() + " dev " + bridge.tunnel() + " self"));
      // Forget where a reused address was: its previous task may have been on another node.
      for (var held : bridge.taskByAddress().entrySet()) {
        String earlierTask = known.getOrDefault(bridge.vni(), Map.of()).get(held.getKey());
        if (held.getValue().equals(earlierTask)) continue;
        String mac = DesiredKernelNetwork.hardwareAddress(held.getKey());
        for (String table : List.of("self", "master"))
          lines.add("fdb delete " + mac + " dev " + bridge.tunnel() + " " + table);
      }
    }
    return lines;
  }

  /** The engine uses this bridge without managing it, but may have created it after a reboot. */
  private void addBridge(Bridge wanted) {
    String name = wanted.name();
    Optional<NetworkDevice> found = Optional.ofNullable(devices.get(name));
    String mac = DesiredKernelNetwork.hardwareAddress(wanted.gateway());
    if (found.isEmpty()) ipCommands.add("link add " + name + " type bridge");
    if (found.stream()
        .noneMatch(link -> link.up() && isOwned(link) && link.hardwareAddress().equals(mac)))
      ipCommands.add("link set " + name + " address " + mac + " alias " + alias(wanted) + " up");
    // The engine takes a bridge's first address for the gateway.
    List<String> addresses = new ArrayList<>(List.of(wanted.gateway() + "/" + wanted.prefix()));
    wanted.virtualIps().keySet().forEach(address -> addresses.add(address + "/32"));
    List<String> present = found.map(NetworkDevice::addresses).orElse(List.of());
    boolean inOrder = present.indexOf(addresses.get(0)) == 0;
    present.stream()
        .filter(address -> !inOrder || !addresses.contains(address))
        .forEach(address -> ipCommands.add("address delete " + address + " dev " + name));
    addresses.stream()
        .filter(address -> !inOrder || !present.contains(address))
        .forEach(address -> ipCommands.add("address add " + address + " dev " + name));
  }

  private void addTunnel(Bridge wanted) {
    String name = wanted.tunnel();
    int tunnelMtu = uplink.mtu(wanted.mtu());
    // Keep the source and the port in the alias: they cannot be changed, and not every host can
    // read them back.
    String alias = alias(wanted) + "@" + (encrypted ? "wireguard" : source) + ":" + port;
    Optional<NetworkDevice> found = Optional.ofNullable(devices.get(name));
    Optional<NetworkDevice> usable = found.filter(link -> link.alias().equals(alias));
    if (found.isPresent() && usable.isEmpty()) ipCommands.add("link delete " + name);
    String local = source.isEmpty() ? "" : " local " + source;
    String tos = encrypted ? " tos " + WireGuardLink.TUNNEL_TOS : "";
    if (usable.isEmpty())
      ipCommands.add(
          "link add %s type vxlan id %s dstport %s%s%s"
              .formatted(name, wanted.vni(), port, local, tos));
    String bridge = wanted.name();
    if (usable.stream()
        .noneMatch(link -> link.up() && link.mtu() == tunnelMtu && link.master().equals(bridge)))
      ipCommands.add(
          "link set %s mtu %s alias %s master %s up".formatted(name, tunnelMtu, alias, bridge));
    Set<String> peers = usable.map(NetworkDevice::peers).orElse(Set.of());
    String flood = FLOOD_MAC + " dev " + name + " dst ";
    for (String peer : wanted.peers()) {
      if (!peers.contains(peer)) bridgeCommands.add("fdb append " + flood + peer);
    }
    for (String peer : peers) {
      if (!wanted.peers().contains(peer)) bridgeCommands.add("fdb delete " + flood + peer);
    }
  }

  private String alias(Bridge wanted) {
    return alias(clusterId, wanted.network());
  }

  private boolean isOwned(NetworkDevice link) {
    return link.alias().startsWith(alias(clusterId, ""));
  }
}
