package dev.muster.model.command;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.model.ApiException;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.NetworkRecord;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;

/** Allocates a new network's subnet and VXLAN id. */
public final class SubnetAllocator {
  public static final String DEFAULT_POOL = "10.48.0.0/12";

  // Used when the nodes' routes cover the default pool, as with a VPN or cloud on 10.0.0.0/8.
  private static final List<Subnet> FALLBACK_POOLS =
      List.of(Subnet.parse("172.24.0.0/13"), Subnet.parse("192.168.128.0/17"));
  private static final int PREFIX = 21;

  private SubnetAllocator() {}

  /** The prefix length of the subnets that are allocated from the pool. */
  public static int prefixLength(Subnet pool) {
    return Math.max(PREFIX, pool.prefix());
  }

  /**
   * Starts a network's record with its subnet, VXLAN id and MTU. Throws an {@link ApiException} if
   * no suitable subnet is free.
   */
  static NetworkRecord.Builder assign(Proposal proposal, ChangeContext context, NetworkSpec spec) {
    Map<Subnet, String> taken = new LinkedHashMap<>();
    Set<Integer> vnis = new HashSet<>();
    for (NetworkRecord other : proposal.all(RecordKind.NETWORK)) {
      vnis.add(other.getVni());
      if (!other.getSpec().getName().equals(spec.getName()))
        taken.put(Subnet.parse(other.getSubnet()), "network " + other.getSpec().getName());
    }
    Map<Subnet, String> routed = new LinkedHashMap<>();
    for (NodeView node : proposal.view().nodes()) {
      String holder = "a route of node " + node.name();
      for (String range : node.status().getRoutesList())
        routed.putIfAbsent(Subnet.ofRange(range), holder);
      for (String range : node.status().getSubnetsList())
        taken.putIfAbsent(Subnet.ofRange(range), holder);
    }
    // A range that the user picked inside a wider route is meant for networks: ignore that route.
    Optional<Subnet> picked =
        spec.getSubnet().isEmpty()
            ? customPool(context)
            : Optional.of(Subnet.parse(spec.getSubnet()));
    picked.ifPresent(range -> routed.keySet().removeIf(route -> route.prefix() < range.prefix()));
    routed.forEach(taken::putIfAbsent);
    Subnet subnet =
        spec.getSubnet().isEmpty()
            ? findFree(context, taken.keySet(), spec.getName())
            : requestedSubnet(spec, taken);
    int vni;
    do vni = context.random().nextInt(OverlayConstants.FIRST_VNI, OverlayConstants.END_OF_VNIS);
    while (vnis.contains(vni));
    proposal.put(
        RecordKind.CLUSTER,
        proposal.get(RecordKind.CLUSTER, "").toBuilder().setLastVni(vni).build());
    return NetworkRecord.newBuilder()
        .setSpec(spec)
        .setSubnet(subnet.toString())
        .setVni(vni)
        .setMtu(spec.getMtu() == 0 ? context.mtu() : spec.getMtu());
  }

  /** Splits the pool into the subnets that networks can get. */
  public static List<Subnet> blocks(Subnet pool) {
    int prefixLength = prefixLength(pool);
    long size = new Subnet(0, prefixLength).size();
    return LongStream.range(0, pool.size() / size)
        .mapToObj(index -> new Subnet(pool.first() + index * size, prefixLength))
        .toList();
  }

  private static Subnet requestedSubnet(NetworkSpec spec, Map<Subnet, String> taken) {
    Subnet subnet = Subnet.parse(spec.getSubnet());
    taken.forEach(
        (other, holder) -> {
          if (other.overlaps(subnet))
            throw ApiException.refused(
                "network %s: subnet %s overlaps %s, which is %s"
                    .formatted(spec.getName(), subnet, other, holder));
        });
    return subnet;
  }

  private static Optional<Subnet> customPool(ChangeContext context) {
    return Optional.of(context.addressPool()).filter(pool -> !pool.toString().equals(DEFAULT_POOL));
  }

  private static Subnet findFree(ChangeContext context, Set<Subnet> taken, String network) {
    List<Subnet> pools = new ArrayList<>(List.of(context.addressPool()));
    if (customPool(context).isEmpty()) pools.addAll(FALLBACK_POOLS);
    for (Subnet pool : pools) {
      Optional<Subnet> found = findFree(pool, taken, context.random());
      if (found.isPresent()) return found.get();
    }
    throw ApiException.refused(
        "network "
            + network
            + ": no subnet is free in "
            + context.addressPool()
            + ", between other networks and the nodes' routes. Give the network a subnet, or the gateway another --address-pool");
  }

  /** Starts at random, since an unreachable node may still have a subnet that was just freed. */
  private static Optional<Subnet> findFree(Subnet pool, Set<Subnet> taken, RandomGenerator random) {
    List<Subnet> blocks = blocks(pool);
    long start = random.nextLong(blocks.size());
    return LongStream.range(start, start + blocks.size())
        .mapToObj(index -> blocks.get((int) (index % blocks.size())))
        .filter(subnet -> taken.stream().noneMatch(subnet::overlaps))
        .findFirst();
  }
}
