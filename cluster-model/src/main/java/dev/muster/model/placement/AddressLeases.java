package dev.muster.model.placement;

import dev.muster.model.view.ClusterView;
import dev.muster.rules.AddressPool;
import dev.muster.store.v1.NetworkRecord;
import java.util.Optional;
import java.util.Set;

/** Leases addresses on one network, by editing its record. The caller writes the record back. */
public final class AddressLeases {
  private final AddressPool pool;
  private final Set<String> leased;

  public AddressLeases(ClusterView view, NetworkRecord network) {
    pool = AddressPool.of(network);
    leased = NetworkMembership.addressesInUse(view, network);
  }

  public long freeCount() {
    return pool.freeCount(leased);
  }

  /** Whether a container on the node can get an address, and the node its own if it has none. */
  public boolean hasRoomOn(NetworkRecord network, String nodeId) {
    return freeCount() >= (network.containsGateways(nodeId) || gatewayIsFree() ? 1 : 2);
  }

  /** Makes the node a member, if an address is left. The first gets the gateway of the spec. */
  public void join(NetworkRecord.Builder network, String nodeId) {
    if (network.containsGateways(nodeId)) return;
    if (gatewayIsFree()) {
      leased.add(pool.gateway());
      network.putGateways(nodeId, pool.gateway());
    } else if (freeCount() > 0) {
      network.putGateways(nodeId, next(network));
    }
  }

  /** Leases the next free address. There must be one. */
  public String next(NetworkRecord.Builder network) {
    while (true) {
      Optional<String> address = pool.at(network.setCursor(network.getCursor() + 1).getCursor());
      if (address.isPresent() && leased.add(address.get())) return address.get();
    }
  }

  private boolean gatewayIsFree() {
    return !pool.gateway().isEmpty() && !leased.contains(pool.gateway());
  }
}
