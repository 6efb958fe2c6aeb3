package dev.muster.agent.network.plan;

import static java.util.stream.Collectors.joining;

import dev.muster.agent.network.plan.DesiredKernelNetwork.Bridge;
import dev.muster.rules.OverlayConstants;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The rules of {@link NftablesRuleset} that guard the tunnels: VXLAN passes only inside WireGuard,
 * or between the addresses in the set {@code nodes}. Each method gives the rules for one chain.
 */
record TunnelRules(DesiredKernelNetwork layout, Uplink uplink) {
  private static final List<String> CONTAINER_DEVICES =
      List.of("\"mub*\"", "\"docker*\"", "\"br-*\"");
  private static final int IP_AND_TCP_HEADERS = 40;

  /** WireGuard's addresses prove who sent a packet only as long as nothing else can use them. */
  List<String> beforeRouting() {
    return layout.wireGuard().stream()
        .flatMap(
            link ->
                Stream.of(
                    "iifname != %s ip saddr %s drop".formatted(orLoopback(link), link.range()),
                    "iifname != %s ip daddr %s drop".formatted(orLoopback(link), link.range()),
                    "iifname %s ip daddr != %s drop".formatted(quoted(link), link.range())))
        .toList();
  }

  List<String> redirects() {
    return layout.wireGuard().stream()
        .map(
            link ->
                "iifname %s udp dport %d %s dnat to %s"
                    .formatted(
                        quoted(link),
                        layout.vxlanPort(),
                        NftablesRuleset.SET_MARK,
                        link.arrivalAddress()))
        .toList();
  }

  /** Jumps to the chain {@code tunnel}, which holds {@link #senders}. */
  List<String> input() {
    return layout.bridges().isEmpty() ? List.of() : List.of(ownVxlan() + " jump tunnel");
  }

  List<String> senders() {
    // DnsFirewallProbe sends into the tunnel over loopback.
    List<String> rules = new ArrayList<>();
    rules.add(
        "iifname " + layout.wireGuard().map(TunnelRules::orLoopback).orElse("lo") + " return");
    rules.add("ip saddr != @nodes drop");
    CONTAINER_DEVICES.forEach(
        device -> rules.add("iifname " + device + " fib saddr . iif oif missing drop"));
    return rules;
  }

  /** Drops VXLAN from containers, which the engine would forward under this node's address. */
  List<String> forward() {
    return CONTAINER_DEVICES.stream()
        .map(
            device -> vxlan() + ">= " + OverlayConstants.FIRST_VNI + " iifname " + device + " drop")
        .toList();
  }

  /** Keeps plain text in, even if the WireGuard device is gone or a stale route leads past it. */
  List<String> output() {
    if (layout.wireGuard().isEmpty()) return List.of();
    WireGuardLink link = layout.wireGuard().get();
    String outside = "oifname != " + orLoopback(link) + " ";
    List<String> rules = new ArrayList<>(List.of(outside + "ip daddr " + link.range() + " drop"));
    if (!layout.bridges().isEmpty()) rules.add(outside + ownVxlan() + " ip daddr != @nodes drop");
    return rules;
  }

  /**
   * A tunnel that has peers of both kinds has no fixed source, but plain ones expect the node's.
   */
  List<String> sourceNat() {
    if (layout.wireGuard().isEmpty()
        || layout.bridges().isEmpty()
        || layout.nodes().isEmpty()
        || uplink.address().isEmpty()) return List.of();
    return List.of(ownVxlan() + " ip daddr @nodes snat to " + uplink.address());
  }

  /**
   * A network keeps its MTU whether or not it is encrypted, since a running container cannot change
   * its own. So TCP is told to send smaller segments to other nodes.
   */
  List<String> segmentLimits() {
    return encryptedBridges().stream()
        .map(
            bridge ->
                "iifname \"%s\" tcp flags & syn == syn tcp option maxseg size set %d"
                    .formatted(bridge.tunnel(), room(bridge) - IP_AND_TCP_HEADERS))
        .toList();
  }

  /**
   * Takes the {@link WireGuardLink#TUNNEL_DSCP} off large packets. They are then routed again, by
   * the device's real MTU, and so fragmented inside WireGuard and not on the link.
   */
  List<String> rerouting() {
    if (encryptedBridges().isEmpty()) return List.of();
    int mtu =
        encryptedBridges().stream()
            .mapToInt(one -> uplink.wireGuardMtu(one.mtu()))
            .min()
            .orElseThrow();
    return Stream.of("ip length > " + mtu, "oifname != " + quoted(layout.wireGuard().orElseThrow()))
        .map(test -> test + " " + ownVxlan() + " ip dscp set 0")
        .toList();
  }

  private List<Bridge> encryptedBridges() {
    return layout.wireGuard().isPresent() ? layout.bridges() : List.of();
  }

  private int room(Bridge bridge) {
    return uplink.wireGuardMtu(bridge.mtu()) - Uplink.VXLAN_OVERHEAD;
  }

  /** To be followed by a test of the VXLAN id. */
  private String vxlan() {
    return "udp dport " + layout.vxlanPort() + " @th,96,24 ";
  }

  private String ownVxlan() {
    return layout.bridges().stream()
        .map(bridge -> Integer.toString(bridge.vni()))
        .collect(joining(", ", vxlan() + "{ ", " }"));
  }

  private static String quoted(WireGuardLink link) {
    return '"' + link.device() + '"';
  }

  private static String orLoopback(WireGuardLink link) {
    return "{ \"lo\", " + quoted(link) + " }";
  }
}
