package dev.muster.agent.network.plan;

import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Port;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.PublishedPorts;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Renders a layout as one nftables transaction, which does the load balancing and isolates the
 * networks. It replaces the cluster's tables and touches no others.
 */
public final class NftablesRuleset {
  private static final String SET_MARK = "ct mark set ct mark | " + NetworkLayout.MARK;
  private static final String IS_MARKED = "ct mark & " + NetworkLayout.MARK + " != 0";
  private static final String TUNNEL = "udp dport " + OverlayConstants.VXLAN_PORT + " @th,96,24 ";
  private static final List<String> CONTAINER_DEVICES =
      List.of("\"mub*\"", "\"docker*\"", "\"br-*\"");
  private static final int ZONES = 0xffff;

  private final NetworkLayout layout;
  private final StringJoiner text = new StringJoiner("\n", "", "\n");

  private NftablesRuleset(NetworkLayout layout) {
    this.layout = layout;
  }

  public static String of(String table, NetworkLayout layout) {
    var rules = new NftablesRuleset(layout);
    // Adding a table first makes its deletion safe.
    for (String family : List.of("ip ", "bridge "))
      rules.text.add("table " + family + table).add("delete table " + family + table);
    if (layout.needsRules()) rules.block("table ip " + table, rules::addRouting);
    if (!layout.bridges().isEmpty()) rules.block("table bridge " + table, rules::addBridging);
    return rules.text.toString();
  }

  private void addRouting() {
    set("nodes", "ipv4_addr", layout.nodes().stream());
    set("virtual", "ipv4_addr", virtualIps());
    set("bridges", "ifname", bridges().map(NftablesRuleset::quoted));
    set(
        "internal",
        "ifname",
        bridges().filter(NetworkLayout.Bridge::internal).map(NftablesRuleset::quoted));
    set(
        "within",
        "ifname . ifname",
        bridges().map(bridge -> quoted(bridge) + " . " + quoted(bridge)));
    block("chain zones", this::addZones);
    block("chain published", this::addPublished);
    block("chain tunnel", this::addTunnelGuard);
    for (String hook : List.of("prerouting", "output"))
      hook("zones_" + hook, "filter", hook, -300, () -> text.add("meta l4proto udp jump zones"));
    hook("arriving", "nat", "prerouting", -105, this::addDnatRules);
    hook(
        "own",
        "nat",
        "output",
        -105,
        () -> text.add("ip daddr != 127.0.0.0/8 fib daddr type local jump published"));
    // Without masquerading, a task would reply directly, from an address its caller never called.
    hook(
        "leaving",
        "nat",
        "postrouting",
        95,
        () -> text.add(IS_MARKED + " oifname @bridges masquerade"));
    hook("input", "filter", "input", -5, this::addInputGuard);
    hook("forward", "filter", "forward", -5, this::addIsolation);
  }

  private void addDnatRules() {
    for (NetworkLayout.Bridge bridge : layout.bridges()) {
      String from = "iifname " + quoted(bridge) + " ip daddr ";
      text.add(
          from
              + bridge.gateway()
              + " meta l4proto { tcp, udp } th dport 53 "
              + SET_MARK
              + " dnat to "
              + bridge.gateway()
              + ":"
              + OverlayConstants.DNS_SERVER_PORT);
      bridge
          .virtualIps()
          .forEach(
              (address, tasks) -> {
                if (!tasks.isEmpty())
                  text.add(from + address + " " + SET_MARK + " dnat to " + roundRobin(tasks));
              });
    }
    text.add("fib daddr type local jump published");
  }

  private void addPublished() {
    text.add("ip daddr @virtual return");
    for (NetworkLayout.PublishedPort port : layout.published()) {
      text.add(
          match(port.port())
              + " "
              + SET_MARK
              + " dnat ip addr . port to "
              + roundRobin(
                  port.backends().stream()
                      .map(backend -> backend.address() + " . " + backend.port())
                      .toList()));
    }
  }

  /**
   * Puts UDP flows in a conntrack zone that changes with the set of tasks, so the next datagram
   * after a change is a new flow. Otherwise a client that keeps sending would stay with a task that
   * is gone.
   */
  private void addZones() {
    bridges()
        .forEach(
            bridge ->
                bridge
                    .virtualIps()
                    .forEach((address, tasks) -> text.add("ip daddr " + address + zone(tasks))));
    layout.published().stream()
        .filter(port -> port.port().getProtocol() == PROTOCOL_UDP)
        .forEach(
            port ->
                text.add(
                    match(port.port())
                        + " ip daddr != 127.0.0.0/8 fib daddr type local"
                        + zone(
                            port.backends().stream()
                                .map(NetworkLayout.Backend::toString)
                                .toList())));
  }

  private void addInputGuard() {
    if (layout.bridges().isEmpty()) return;
    text.add(
        TUNNEL
            + bridges()
                .map(bridge -> Integer.toString(bridge.vni()))
                .collect(joining(", ", "{ ", " }"))
            + " jump tunnel");
    // A virtual IP is one of the host's addresses. With no task behind it, it must not reach the
    // host.
    text.add("ip daddr @virtual meta l4proto tcp reject with tcp reset")
        .add("ip daddr @virtual reject");
  }

  private void addTunnelGuard() {
    // DnsPortProbe sends into the tunnel over loopback.
    text.add("iifname lo return").add("ip saddr != @nodes drop");
    CONTAINER_DEVICES.forEach(
        link -> text.add("iifname " + link + " fib saddr . iif oif missing drop"));
  }

  private void addIsolation() {
    // Drop VXLAN packets from containers, which the engine would forward under this node's address.
    CONTAINER_DEVICES.forEach(
        link ->
            text.add(TUNNEL + ">= " + OverlayConstants.FIRST_VNI + " iifname " + link + " drop"));
    text.add("ct state established,related accept")
        .add(IS_MARKED + " accept")
        .add("iifname . oifname @within accept")
        .add("iifname @internal drop");
    // The engine's own rules redirect host-mode ports.
    text.add("oifname @bridges ct status dnat accept").add("oifname @bridges drop");
  }

  /** Every node on a network has all its virtual IPs, so ARP for them must not cross a tunnel. */
  private void addBridging() {
    set("virtual", "ipv4_addr", virtualIps());
    hook(
        "arriving",
        "filter",
        "prerouting",
        0,
        () ->
            Stream.of("daddr", "saddr")
                .forEach(end -> text.add("iifname \"mux*\" arp " + end + " ip @virtual drop")));
  }

  private static String match(Port port) {
    return (port.getHostIp().isEmpty() ? "" : "ip daddr " + port.getHostIp() + " ")
        + PublishedPorts.protocol(port)
        + " dport "
        + port.getPublished();
  }

  private static String zone(List<String> tasks) {
    return " ct original zone set " + (Math.floorMod(tasks.hashCode(), ZONES) + 1) + " return";
  }

  private static String roundRobin(List<String> choices) {
    return "numgen inc mod "
        + choices.size()
        + IntStream.range(0, choices.size())
            .mapToObj(at -> at + " : " + choices.get(at))
            .collect(joining(", ", " map { ", " }"));
  }

  private static String quoted(NetworkLayout.Bridge bridge) {
    return '"' + bridge.name() + '"';
  }

  private Stream<NetworkLayout.Bridge> bridges() {
    return layout.bridges().stream();
  }

  private Stream<String> virtualIps() {
    return bridges().flatMap(bridge -> bridge.virtualIps().keySet().stream());
  }

  private void set(String name, String type, Stream<String> elements) {
    String listed = elements.collect(joining(", "));
    text.add(
        "set "
            + name
            + " { type "
            + type
            + ";"
            + (listed.isEmpty() ? "" : " elements = { " + listed + " };")
            + " }");
  }

  private void hook(String name, String type, String hook, int priority, Runnable rules) {
    block(
        "chain " + name,
        () -> {
          text.add("type " + type + " hook " + hook + " priority " + priority + ";");
          rules.run();
        });
  }

  private void block(String heading, Runnable body) {
    text.add(heading + " {");
    body.run();
    text.add("}");
  }
}
