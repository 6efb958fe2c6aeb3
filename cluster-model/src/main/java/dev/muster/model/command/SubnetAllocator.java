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

/**
 * Allocates a new network's subnet and VXLAN id.
 */
public final class SubnetAllocator {
  public static final String DEFAULT_POOL = "10.48.0.0/12";

  // Used when the nodes' routes cover the default pool, as with a VPN or cloud on 10.0.0.0/8.
  private static final List<Subnet> SPARE_POOLS =
      List.of(Subnet.parse("172.24.0.0/13"), Subnet.parse("192.168.128.0/17"));
  private static final int PREFIX = 21;

  private SubnetAllocator() {}

  /**
   * The prefix length of the subnets that are allocated from the pool.
   */
  public static int prefix(Subnet pool) {
    return Math.max(PREFIX, pool.prefix());
  }

  /**
   * Starts a network's record with its subnet, VXLAN id and MTU. Throws an {@link ApiException} if no suitable subnet is free.
   */
  static NetworkRecord.Builder assign(
      Proposal proposal, CommandContext provisions, NetworkSpec spec) {
    Map<Subnet, String> taken = new LinkedHashMap<>();
    Set<Integer> vnis = new HashSet<>();
    for (NetworkRecord other : proposal.all(RecordKind.NETWORK)) {
      vnis.add(other.getVni());
      if (!other.getSpec().getName().equals(spec.getName()))
        taken.put(Subnet.parse(other.getSubnet()), "network " + other.getSpec().getName());
    }
    Map<Subnet, String> routed = new LinkedHashMap<>();
    for (NodeView node : proposal.view().nodes()) {
      node.status()
          .getRoutesList()
          .forEach(
              range -> routed.putIfAbsent(Subnet.ofRange(range), "a route of node " + node.name()));
      node.status()
          .getSubnetsList()
          .forEach(
              range -> taken.putIfAbsent(Subnet.ofRange(range), "a route of node " + node.name()));
    }
    // A range that the user picked inside a wider route is meant for networks, so ignore that
    // route.
    Optional<Subnet> picked =
        spec.getSubnet().isEmpty()
            ? ownPool(provisions)
            : Optional.of(Subnet.parse(spec.getSubnet()));
    picked.ifPresent(range -> routed.keySet().removeIf(route -> route.prefix() < range.prefix()));
    routed.forEach(taken::putIfAbsent);
    Subnet subnet =
        spec.getSubnet().isEmpty()
            ? free(provisions, taken.keySet(), spec.getName())
            : given(spec, taken);
    int vni;
    do vni = provisions.random().nextInt(OverlayConstants.FIRST_VNI, OverlayConstants.END_OF_VNIS);
    while (vnis.contains(vni));
    proposal.put(
        RecordKind.CLUSTER,
        proposal.find(RecordKind.CLUSTER, "").orElseThrow().toBuilder().setLastVni(vni).build());
    return NetworkRecord.newBuilder()
        .setSpec(spec)
        .setSubnet(subnet.toString())
        .setVni(vni)
        .setMtu(spec.getMtu() == 0 ? provisions.mtu() : spec.getMtu());
  }

  /**
   * Splits the pool into the subnets that networks can get.
   */
  public static List<Subnet> blocks(Subnet pool) {
    int prefix = prefix(pool);
    long size = new Subnet(0, prefix).size();
    return LongStream.range(0, pool.size() / size)
        .mapToObj(place -> new Subnet(pool.first() + place * size, prefix))
        .toList();
  }

  private static Subnet given(NetworkSpec spec, Map<Subnet, String> taken) {
    Subnet subnet = Subnet.parse(spec.getSubnet());
    taken.forEach(
        (other, holder) -> {
          if (other.overlaps(subnet))
            throw ApiException.refused(
                "network "
                    + spec.getName()
                    + ": subnet "
                    + subnet
                    + " overlaps "
                    + other
                    + ", which is "
                    + holder);
        });
    return subnet;
  }

  private static Optional<Subnet> ownPool(CommandContext provisions) {
    return Optional.of(provisions.addressPool())
        .filter(pool -> !pool.toString().equals(DEFAULT_POOL));
  }

  private static Subnet free(CommandContext provisions, Set<Subnet> taken, String network) {
    List<Subnet> pools = new ArrayList<>(List.of(provisions.addressPool()));
    if (ownPool(provisions).isEmpty()) pools.addAll(SPARE_POOLS);
    for (Subnet pool : pools) {
      Optional<Subnet> found = free(pool, taken, provisions.random());
      if (found.isPresent()) return found.get();
    }
    throw ApiException.refused(
        "network "
            + network
            + ": no subnet is free in "
            + provisions.addressPool()
            + ", between other networks and the nodes' routes. Give the network a subnet, or the gateway another --address-pool");
  }

  /**
   * Searches from a random subnet, since an unreachable node may still have one that was freed recently.
   */
  private static Optional<Subnet> free(Subnet pool, Set<Subnet> taken, RandomGenerator random) {
    List<Subnet> blocks = blocks(pool);
    long start = random.nextLong(blocks.size());
    return LongStream.range(start, start + blocks.size())
        .mapToObj(place -> blocks.get((int) (place % blocks.size())))
        .filter(subnet -> taken.stream().noneMatch(subnet::overlaps))
        .findFirst();
  }
}
