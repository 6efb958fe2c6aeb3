package dev.muster.scheduler.plan;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static dev.muster.model.view.RecordKind.NETWORK;
import static java.util.stream.Collectors.toCollection;

import dev.muster.model.placement.AddressLeases;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.AddressPool;
import dev.muster.store.v1.NetworkRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Leases network addresses for one service, and decides which nodes its networks can reach. */
final class AddressAllocator {

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final List<String> networks;
  private final boolean anyNodeCanJoinOverlays;
  private final Map<String, AddressLeases> leasesByNetwork = new HashMap<>();
  private final Map<String, Set<String>> nodesByNetwork = new HashMap<>();

  AddressAllocator(Proposal proposal, ServiceView service) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    networks = NetworkMembership.of(view, service);
    anyNodeCanJoinOverlays = view.nodes().stream().anyMatch(NodeView::canJoinOverlays);
  }

  /** Why a task on this node could not reach the other tasks on its networks. */
  Optional<String> rejectionReason(NodeView node) {
    for (String name : networks) {
      String confinedTo = network(name).getConfinedTo();
      if (!confinedTo.isEmpty() && !nodesWithTasks(name).isEmpty()) {
        if (!confinedTo.equals(node.id()))
          return Optional.of("network " + name + " is confined to " + view.nodeName(confinedTo));
      } else if (!node.canJoinOverlays()
          && (anyNodeCanJoinOverlays || !nodesWithTasks(name).isEmpty())) {
        return Optional.of(NetworkMembership.cannotJoinReason(node));
      }
    }
    return Optional.empty();
  }

  /** Notes a task placed on the node. A network's first task decides whether it spans nodes. */
  void recordPlacement(NodeView node) {
    for (String name : networks) {
      if (nodesWithTasks(name).isEmpty())
        update(name, network -> network.setConfinedTo(node.canJoinOverlays() ? "" : node.id()));
      nodesWithTasks(name).add(node.id());
    }
  }

  /** Why a task cannot get its addresses on the node right now. */
  Optional<String> shortageReason(String nodeId) {
    return overlays()
        .filter(network -> !leases(network.getSpec().getName()).hasRoomOn(network, nodeId))
        .findFirst()
        .map(
            network ->
                "network %s has too few addresses left in %s"
                    .formatted(network.getSpec().getName(), AddressPool.of(network).range()));
  }

  /** Leases a task's address on each overlay. Call only if there is no {@link #shortageReason}. */
  Map<String, String> lease(String nodeId) {
    Map<String, String> leases = new TreeMap<>();
    for (NetworkRecord network : overlays().toList()) {
      String name = network.getSpec().getName();
      join(name, nodeId);
      leases.put(name, allocateAddress(name));
    }
    return leases;
  }

  /** Until a virtual IP is free, the service's names resolve to its tasks' addresses. */
  void leaseVirtualIps() {
    if (service.spec().getEndpointMode() == ENDPOINT_MODE_DNSRR) return;
    for (String name : networks) {
      if (network(name).containsVirtualIps(service.name()) || leases(name).freeCount() == 0)
        continue;
      String address = allocateAddress(name);
      update(name, network -> network.putVirtualIps(service.name(), address));
    }
  }

  /**
   * Gives gateway addresses to nodes that need a route to the tasks even if they run none, as for
   * the ingress. Called last, so that tasks get their addresses first.
   */
  void addPermanentMembers() {

    for (NetworkRecord network : overlays().toList()) {
      String name = network.getSpec().getName();
      NetworkMembership.permanentMembers(view, service.published() && name.equals(networks.get(0)))
          .forEach(node -> join(name, node));
    }
  }

  private void join(String name, String nodeId) {
    if (network(name).containsGateways(nodeId)) return;
    NetworkRecord.Builder network = network(name).toBuilder();
    leases(name).join(network, nodeId);
    proposal.put(NETWORK, network.build());
  }

  private String allocateAddress(String name) {
    NetworkRecord.Builder network = network(name).toBuilder();
    String address = leases(name).next(network);
    proposal.put(NETWORK, network.build());
    return address;
  }

  private AddressLeases leases(String name) {
    return leasesByNetwork.computeIfAbsent(name, first -> new AddressLeases(view, network(name)));
  }

  private Set<String> nodesWithTasks(String name) {
    return nodesByNetwork.computeIfAbsent(
        name,
        first ->
            NetworkMembership.tasksOn(view, network(name))
                .map(TaskView::nodeId)
                .collect(toCollection(HashSet::new)));
  }

  private Stream<NetworkRecord> overlays() {
    return networks.stream()
        .map(this::network)
        .filter(network -> network.getConfinedTo().isEmpty());
  }

  private NetworkRecord network(String name) {
    return proposal.get(NETWORK, name);
  }

  private void update(String name, UnaryOperator<NetworkRecord.Builder> change) {
    proposal.put(NETWORK, change.apply(network(name).toBuilder()).build());
  }
}
