package dev.muster.rules;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.store.v1.NetworkRecord;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The addresses that Muster hands out on a network: the hosts of its subnet that lie in its range,
 * except its gateway. A fixed address may lie anywhere in the subnet.
 */
public record AddressPool(Subnet subnet, Subnet range, String gateway) {
  /** The subnet is the spec's own, or the one that was allocated for it. */
  public static AddressPool of(NetworkSpec spec, String subnet) {
    Subnet whole = Subnet.parse(subnet);
    return new AddressPool(
        whole,
        spec.getIpRange().isEmpty() ? whole : Subnet.ofRange(spec.getIpRange()),
        spec.getGateway());
  }

  public static AddressPool of(NetworkRecord network) {
    return of(network.getSpec(), network.getSubnet());
  }

  /**
   * Throws an {@link IllegalArgumentException} if the gateway or the range does not fit the subnet.
   */
  public static void validate(NetworkSpec spec) {
    if (spec.getGateway().isEmpty() && spec.getIpRange().isEmpty()) return;
    if (spec.getSubnet().isEmpty())
      throw new IllegalArgumentException("a gateway or a range needs a subnet");
    AddressPool pool = of(spec, spec.getSubnet());
    if (pool.range.prefix() < pool.subnet.prefix() || !pool.subnet.contains(pool.range.first()))
      throw new IllegalArgumentException(
          "the range " + spec.getIpRange() + " is not inside " + pool.subnet);
    if (!pool.gateway.isEmpty()
        && Subnet.address(pool.gateway).filter(pool.subnet::isHostAddress).isEmpty())
      throw new IllegalArgumentException(
          "the gateway " + pool.gateway + " is not a host's address in " + pool.subnet);
  }

  /** The address that a network's cursor stands for, if it is in the pool. */
  public Optional<String> at(int cursor) {
    long address = range.first() + Integer.toUnsignedLong(cursor) % range.size();
    return Optional.of(Subnet.text(address))
        .filter(text -> subnet.isHostAddress(address) && !text.equals(gateway));
  }

  /** How many of the pool's addresses are not among the leased ones. */
  public long freeCount(Set<String> leased) {
    if (range.equals(subnet) && gateway.isEmpty()) return subnet.hostCount() - leased.size();
    long first = Math.max(range.first(), subnet.first() + 1);
    long last = Math.min(range.first() + range.size() - 1, subnet.first() + subnet.hostCount());
    long taken =
        Stream.concat(leased.stream(), Stream.of(gateway))
            .distinct()
            .flatMap(text -> Subnet.address(text).stream())
            .filter(address -> address >= first && address <= last)
            .count();
    return last - first + 1 - taken;
  }
}
