package dev.muster.scheduler.plan;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static java.util.stream.Collectors.toCollection;

import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.NetworkRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Leases network addresses for one service, and decides which nodes its networks can reach.
 */
final class AddressAllocator {

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final List<String> networks;
  private final boolean anyNodeMeshes;
  private final Map<String, Set<String>> inUse = new HashMap<>();
  private final Map<String, Set<String>> occupied = new HashMap<>();

  AddressAllocator(Proposal proposal, ServiceView service) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    networks = NetworkMembership.of(view, service);
    anyNodeMeshes = view.nodes().stream().anyMatch(NodeView::meshes);
  }

  /**
   * Why a task on this node could not reach the other tasks on its networks.
   */
  Optional<String> objection(NodeView node) {
    for (String name : networks) {
      String home = network(name).getConfinedTo();
      if (!home.isEmpty() && !occupants(name).isEmpty()) {
        if (!home.equals(node.id()))
          return Optional.of("network " + name + " is confined to " + view.nodeName(home));
      } else if (!node.meshes() && (anyNodeMeshes || !occupants(name).isEmpty())) {
        return Optional.of(NetworkMembership.obstacle(node));
      }
    }
    return Optional.empty();
  }

  /**
   * Notes a task placed on the node. A network's first task decides whether it spans nodes.
   */
  void settleOn(NodeView node) {
    for (String name : networks) {
      if (occupants(name).isEmpty())
        proposal.put(
            RecordKind.NETWORK,
            network(name).toBuilder().setConfinedTo(node.meshes() ? "" : node.id()).build());
      occupants(name).add(node.id());
    }
  }

  /**
   * Why a task cannot get its addresses on the node right now.
   */
  Optional<String> shortage(String nodeId) {
    return spanning()
        .filter(network -> free(network) < (network.containsGateways(nodeId) ? 1 : 2))
        .findFirst()
        .map(
            network ->
                "network "
                    + network.getSpec().getName()
                    + " has too few addresses left in "
                    + network.getSubnet());
  }

  /**
   * Leases a task's address on each overlay. Call only if there is no {@link #shortage}.
   */
  Map<String, String> lease(String nodeId) {
    Map<String, String> leases = new TreeMap<>();
    for (NetworkRecord network : spanning().toList()) {
      String name = network.getSpec().getName();
      join(name, nodeId);
      leases.put(name, take(name));
    }
    return leases;
  }

  /**
   * Until a virtual IP is free, the service's names resolve to its tasks' addresses.
   */
  void leaseVirtualIps() {
    if (service.spec().getEndpointMode() == ENDPOINT_MODE_DNSRR) return;
    for (String name : networks) {
      if (network(name).containsVirtualIps(service.name()) || free(network(name)) == 0) continue;
      String address = take(name);
      proposal.put(
          RecordKind.NETWORK,
          network(name).toBuilder().putVirtualIps(service.name(), address).build());
    }
  }

  /**
   * Gives gateway addresses to nodes that need a route to the tasks even if they run none, as for the ingress. Called last, so that tasks get their addresses first.
   */
  void admitMembers() {

    for (NetworkRecord network : spanning().toList()) {
      String name = network.getSpec().getName();
      NetworkMembership.standingMembers(view, service.published() && name.equals(networks.get(0)))
          .forEach(node -> join(name, node));
    }
  }

  private void join(String name, String nodeId) {
    if (network(name).containsGateways(nodeId) || free(network(name)) == 0) return;
    String address = take(name);
    proposal.put(
        RecordKind.NETWORK, network(name).toBuilder().putGateways(nodeId, address).build());
  }

  private String take(String name) {
    NetworkRecord network = network(name);
    Subnet subnet = Subnet.parse(network.getSubnet());
    for (int cursor = network.getCursor() + 1; ; cursor++) {
      long address = subnet.first() + Integer.toUnsignedLong(cursor) % subnet.size();
      if (!subnet.hosts(address) || !used(network).add(Subnet.text(address))) continue;
      proposal.put(RecordKind.NETWORK, network.toBuilder().setCursor(cursor).build());
      return Subnet.text(address);
    }
  }

  private long free(NetworkRecord network) {
    return Subnet.parse(network.getSubnet()).hostCount() - used(network).size();
  }

  private Set<String> used(NetworkRecord network) {
    return inUse.computeIfAbsent(
        network.getSpec().getName(), name -> NetworkMembership.addressesInUse(view, network));
  }

  private Set<String> occupants(String name) {
    return occupied.computeIfAbsent(
        name,
        first ->
            NetworkMembership.tasksOn(view, network(name))
                .map(TaskView::nodeId)
                .collect(toCollection(HashSet::new)));
  }

  private Stream<NetworkRecord> spanning() {
    return networks.stream()
        .map(this::network)
        .filter(network -> network.getConfinedTo().isEmpty());
  }

  private NetworkRecord network(String name) {
    return proposal.find(RecordKind.NETWORK, name).orElseThrow();
  }
}
