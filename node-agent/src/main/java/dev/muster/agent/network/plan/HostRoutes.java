package dev.muster.agent.network.plan;

import dev.muster.rules.Subnet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The address ranges that a host reaches outside the cluster's networks, for example over a VPN.
 *
 * @param reserved ranges that no network can overlap: those of the host's devices, and those in
 *     routing tables that take precedence over a network's own route
 * @param overridable ranges whose traffic an overlapping network would take over
 */
public record HostRoutes(List<String> reserved, List<String> overridable) {
  public static final HostRoutes NONE = new HostRoutes(List.of(), List.of());

  // A wider route is in effect a default route, like the two halves that a VPN installs.
  private static final int SHORTEST_PREFIX = 8;
  private static final int MAX_RANGES = 256;

  /** One IPv4 route, as {@code ip route} describes it. */
  public record Route(String destination, String device, String table) {}

  public static HostRoutes of(List<String> deviceRanges, List<Route> routes) {
    List<Route> foreign =
        routes.stream()
            .filter(
                route -> !route.destination().equals("default") && !route.table().equals("local"))
            .filter(route -> !DesiredKernelNetwork.isBridgeName(route.device()))
            .toList();
    List<String> reserved =
        Stream.concat(
                deviceRanges.stream(),
                ranges(foreign.stream().filter(route -> !route.table().equals("main"))))
            .distinct()
            .toList();
    return new HostRoutes(
        reserved, ranges(foreign.stream()).filter(range -> !reserved.contains(range)).toList());
  }

  /** Keeps only the widest ranges, since a host that is a router can have a huge table. */
  private static Stream<String> ranges(Stream<Route> routes) {
    return routes
        .map(route -> Subnet.ofRange(route.destination()))
        .filter(range -> range.prefix() >= SHORTEST_PREFIX)
        .distinct()
        .sorted(Comparator.comparing(Subnet::prefix).thenComparing(Subnet::first))
        .limit(MAX_RANGES)
        .map(Subnet::toString);
  }
}
