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
  List<String> arriving() {
    return layout.wireGuard().stream()
        .flatMap(
            link ->
                Stream.of(
                    "ip daddr %s iifname %s udp dport %d accept"
                        .formatted(link.range(), quoted(link), layout.vxlanPort()),
                    "ip saddr %s iifname != %s drop".formatted(link.range(), orLoopback(link)),
                    "ip daddr %s iifname != %s drop".formatted(link.range(), orLoopback(link)),
                    "ip daddr != %s iifname %s drop".formatted(link.range(), quoted(link))))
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
    List<String> rules = new ArrayList<>();
    layout
        .wireGuard()
        .ifPresent(link -> rules.add("ip daddr %s accept".formatted(link.arrivalAddress())));
    rules.add(ownVxlan() + " jump tunnel");
    return rules;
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

  /** Jumps to the chain {@code forwarded_vxlan}, which holds {@link #forwarded}. */
  String forward() {
    return vxlan() + ">= " + OverlayConstants.FIRST_VNI + " jump forwarded_vxlan";
  }

  /** Drops VXLAN from containers, which the engine would forward under this node's address. */
  List<String> forwarded() {
    return CONTAINER_DEVICES.stream().map(device -> "iifname " + device + " drop").toList();
  }

  /** Keeps plain text in, even if the WireGuard device is gone or a stale route leads past it. */
  List<String> output() {
    if (layout.wireGuard().isEmpty()) return List.of();
    WireGuardLink link = layout.wireGuard().get();
    List<String> rules = new ArrayList<>(List.of("oifname " + quoted(link) + " accept"));
    rules.add("ip daddr " + link.range() + " oifname != \"lo\" drop");
    if (!layout.bridges().isEmpty())
      rules.add(ownVxlan() + " ip daddr != @nodes oifname != \"lo\" drop");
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
                "tcp flags & syn == syn iifname \"%s\" tcp option maxseg size set %d"
                    .formatted(bridge.tunnel(), room(bridge) - IP_AND_TCP_HEADERS))
        .toList();
  }

  /**
   * Takes the {@link WireGuardLink#TUNNEL_DSCP} off large packets. They are then routed again, by
   * the device's real MTU, and so fragmented inside WireGuard and not on the link. What goes into
   * WireGuard is not tracked, since VXLAN is never answered.
   */
  List<String> leaving() {
    if (encryptedBridges().isEmpty()) return List.of();
    int mtu =
        encryptedBridges().stream()
            .mapToInt(one -> uplink.wireGuardMtu(one.mtu()))
            .min()
            .orElseThrow();
    String device = quoted(layout.wireGuard().orElseThrow());
    return List.of(
        "ip length > %d %s ip dscp set 0".formatted(mtu, ownVxlan()),
        "udp dport %d oifname %s notrack accept".formatted(layout.vxlanPort(), device),
        ownVxlan() + " ip dscp set 0");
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
