package dev.muster.agent.network.plan;

import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static java.util.stream.Collectors.joining;

import dev.muster.agent.network.plan.DesiredKernelNetwork.Bridge;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.RestrictedPort;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.PublishedPorts;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Renders a layout as one nftables transaction, which does the load balancing and isolates the
 * networks. It replaces the cluster's tables and touches no others.
 *
 * <p>A packet between tasks meets the hooks three times on each host: as it is, in VXLAN and in
 * WireGuard. So the rules that it meets do not grow with the cluster, and test addresses and ports
 * before devices' names, which cost more.
 */
public final class NftablesRuleset {
  static final String SET_MARK = "ct mark set ct mark | " + DesiredKernelNetwork.MARK;
  private static final String IS_MARKED = "ct mark & " + DesiredKernelNetwork.MARK + " != 0";
  private static final String TO_THIS_HOST = "ip daddr != 127.0.0.0/8 fib daddr type local";
  private static final int ZONES = 0xffff;

  private final DesiredKernelNetwork layout;
  private final TunnelRules tunnels;
  private final StringJoiner text = new StringJoiner("\n", "", "\n");

  private NftablesRuleset(DesiredKernelNetwork layout, Uplink uplink) {
    tunnels = new TunnelRules(layout, uplink);
    this.layout = layout;
  }

  public static String of(String table, DesiredKernelNetwork layout, Uplink uplink) {
    var rules = new NftablesRuleset(layout, uplink);
    // Adding a table first makes its deletion safe.
    for (String family : List.of("ip ", "bridge ", "inet "))
      rules.text.add("table " + family + table).add("delete table " + family + table);
    if (layout.needsRules()) rules.block("table ip " + table, rules::addRouting);
    if (!layout.bridges().isEmpty()) rules.block("table bridge " + table, rules::addBridging);
    if (!layout.restricted().isEmpty())
      rules.block("table inet " + table, rules::addAllowedSources);
    if (!layout.swapping().isEmpty()) rules.block("table inet " + table, rules::addSwapping);
    return rules.text.toString();
  }

  private void addRouting() {
    set("nodes", "ipv4_addr", layout.nodes().stream());
    set("virtual", "ipv4_addr", virtualIps());
    addBridgeSet();
    set("internal", "ifname", bridges().filter(Bridge::internal).map(NftablesRuleset::quoted));
    set("within", "ifname . ifname", bridges().map(one -> quoted(one) + " . " + quoted(one)));
    block("chain virtual_zones", this::addVirtualZones);
    block("chain unanswered", this::addUnanswered);
    block("chain forwarded_vxlan", () -> add(tunnels.forwarded()));
    block("chain published", this::addPublished);
    block("chain tunnel", () -> add(tunnels.senders()));
    hook("raw_in", "filter", "prerouting", -310, () -> addBeforeTracking(tunnels.arriving()));
    hook("raw_out", "route", "output", -300, () -> addBeforeTracking(tunnels.leaving()));
    hook("encrypted_out", "filter", "output", -5, () -> add(tunnels.output()));
    hook("arriving", "nat", "prerouting", -105, this::addDnatRules);
    hook("own", "nat", "output", -105, () -> text.add(TO_THIS_HOST + " jump published"));
    // Without masquerading, a task would reply directly, from an address its caller never called.
    String masquerade = IS_MARKED + " oifname @bridges masquerade";
    hook(
        "leaving",
        "nat",
        "postrouting",
        95,
        () -> {
          text.add(masquerade);
          add(tunnels.sourceNat());
        });
    hook("input", "filter", "input", -5, this::addInputGuard);
    hook("forward", "filter", "forward", -5, this::addIsolation);
  }

  private void addDnatRules() {
    add(tunnels.redirects());
    String dnat = " " + SET_MARK + " dnat to ";
    for (Bridge bridge : layout.bridges()) {
      String from = "iifname " + quoted(bridge) + " ip daddr ";
      text.add(dnsQuery(bridge) + dnat + bridge.gateway() + ":" + OverlayConstants.DNS_SERVER_PORT);
      for (var ip : bridge.virtualIps().entrySet()) {
        if (!ip.getValue().isEmpty())
          text.add(from + ip.getKey() + dnat + roundRobin(ip.getValue()));
      }
    }
    text.add("fib daddr type local jump published");
  }

  private void addPublished() {
    text.add("ip daddr @virtual return");
    for (DesiredKernelNetwork.PublishedPort port : layout.published()) {
      List<String> tasks =
          port.backends().stream().map(task -> task.address() + " . " + task.port()).toList();
      text.add(
          match(port.port()) + " " + SET_MARK + " dnat ip addr . port to " + roundRobin(tasks));
    }
  }

  /**
   * The rules that come before connection tracking. After the tunnels', they put UDP flows in a
   * conntrack zone that changes with the set of tasks, so the next datagram after a change is a new
   * flow. Otherwise a client that keeps sending would stay with a task that is gone.
   */
  private void addBeforeTracking(List<String> tunnelRules) {
    add(tunnelRules);
    text.add("meta l4proto udp ip daddr @virtual goto virtual_zones");
    for (DesiredKernelNetwork.PublishedPort port : layout.published()) {
      if (port.port().getProtocol() != PROTOCOL_UDP) continue;
      List<String> tasks =
          port.backends().stream().map(DesiredKernelNetwork.Backend::toString).toList();
      text.add(match(port.port()) + " " + TO_THIS_HOST + zone(tasks));
    }
  }

  private void addVirtualZones() {
    for (Bridge bridge : layout.bridges())
      bridge.virtualIps().forEach((ip, tasks) -> text.add("ip daddr " + ip + zone(tasks)));
  }

  private void addInputGuard() {
    if (layout.bridges().isEmpty()) return;
    add(tunnels.input());
    text.add("ip daddr @virtual goto unanswered");
  }

  /** A virtual IP is one of the host's addresses. With no task behind it, it must not reach it. */
  private void addUnanswered() {
    text.add("meta l4proto tcp reject with tcp reset").add("reject");
  }

  private void addIsolation() {
    text.add(tunnels.forward());
    text.add("ct state established,related accept")
        .add(IS_MARKED + " accept")
        // The engine redirects a host-mode port on every address of the host, virtual IPs included.
        .add("ct original ip daddr @virtual drop")
        .add("iifname . oifname @within accept")
        .add("iifname @internal drop");
    // The engine's own rules redirect host-mode ports.
    text.add("oifname @bridges ct status dnat accept").add("oifname @bridges drop");
  }

  /** Every node on a network has all its virtual IPs, so ARP for them must not cross a tunnel. */
  private void addBridging() {
    set("virtual", "ipv4_addr", virtualIps());
    UnaryOperator<String> drop = end -> "arp " + end + " ip @virtual iifname \"mux*\" drop";
    hook(
        "arriving",
        "filter",
        "prerouting",
        0,
        () -> {
          text.add(drop.apply("daddr")).add(drop.apply("saddr"));
          add(tunnels.segmentLimits());
        });
  }

  /**
   * Filters before any redirection, and so for the kernel's path, the proxy and the engine's
   * host-mode ports alike. Other nodes pass, since their proxies forward for clients that they have
   * checked themselves.
   */
  private void addAllowedSources() {
    addBridgeSet();
    set("virtual", "ipv4_addr", virtualIps());
    set("nodes", "ipv4_addr", layout.nodes().stream());
    hook(
        "sources",
        "filter",
        "prerouting",
        -150,
        () -> {
          text.add("iifname lo accept").add("ct direction reply accept");
          // Before Docker 28, a neighbour may route to a published container on an engine's bridge.
          for (Port target : layout.restrictedTargets())
            text.add(match(target) + " fib daddr type unicast fib daddr . iif oif missing drop");
          text.add("fib daddr type unicast accept")
              .add("iifname @bridges ip daddr @virtual accept")
              .add("ip saddr @nodes accept");
          bridges().forEach(bridge -> text.add(dnsQuery(bridge) + " accept"));
          layout
              .wireGuard()
              .ifPresent(link -> text.add("iifname \"" + link.device() + "\" accept"));
          layout.restricted().forEach(this::addRestriction);
        });
  }

  /**
   * While nothing listens on a port that is changing hands, the host or the container answers a new
   * connection with a reset, whose sequence number is zero. Without it, the client asks again by
   * itself, and so waits instead of failing. This runs after NAT has put the host's port back.
   */
  private void addSwapping() {
    String refusal = " tcp flags & rst == rst tcp sequence 0 fib saddr type local drop";
    hook(
        "swapping",
        "filter",
        "postrouting",
        200,
        () -> layout.swapping().forEach(port -> text.add("tcp sport " + port + refusal)));
  }

  private void addRestriction(RestrictedPort restricted) {
    // One rule for each range, because nft refuses a set whose ranges overlap.
    String port = match(restricted.getPort());
    String hostIp = restricted.getPort().getHostIp();
    for (String range : restricted.getAllowedSourcesList()) {
      // nft also refuses a rule with addresses of both families.
      if (hostIp.isEmpty() || family(hostIp).equals(family(range)))
        text.add(port + " " + family(range) + " saddr " + range + " accept");
    }
    text.add(port + " drop");
  }

  private void addBridgeSet() {
    set("bridges", "ifname", bridges().map(NftablesRuleset::quoted));
  }

  private static String dnsQuery(Bridge bridge) {
    return "iifname %s ip daddr %s meta l4proto { tcp, udp } th dport %d"
        .formatted(quoted(bridge), bridge.gateway(), OverlayConstants.DNS_PORT);
  }

  private static String family(String address) {
    return address.contains(":") ? "ip6" : "ip";
  }

  private void add(List<String> rules) {
    rules.forEach(text::add);
  }

  private static String match(Port port) {
    String ip = port.getHostIp();
    String range = ip.equals("0.0.0.0") ? "0.0.0.0/0" : ip;
    return (ip.isEmpty() ? "" : family(ip) + " daddr " + range + " ")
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

  private static String quoted(Bridge bridge) {
    return '"' + bridge.name() + '"';
  }

  private Stream<Bridge> bridges() {
    return layout.bridges().stream();
  }

  private Stream<String> virtualIps() {
    return bridges().flatMap(bridge -> bridge.virtualIps().keySet().stream());
  }

  private void set(String name, String type, Stream<String> elements) {
    String listed = elements.collect(joining(", "));
    String contents = listed.isEmpty() ? "" : " elements = { " + listed + " };";
    text.add("set " + name + " { type " + type + ";" + contents + " }");
  }

  private void hook(String name, String type, String hook, int priority, Runnable rules) {
    text.add("chain " + name + " {");
    text.add("type " + type + " hook " + hook + " priority " + priority + ";");
    rules.run();
    text.add("}");
  }

  private void block(String heading, Runnable body) {
    text.add(heading + " {");
    body.run();
    text.add("}");
  }
}
