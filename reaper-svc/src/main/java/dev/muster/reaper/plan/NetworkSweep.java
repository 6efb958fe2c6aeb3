package dev.muster.reaper.plan;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;

import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.NetworkRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Frees the network addresses of services and nodes that no longer need them, and deletes a stack's
 * network once no service uses it.
 */
final class NetworkSweep {
  private NetworkSweep() {}

  static void decide(Proposal proposal, String name) {
    ClusterView view = proposal.view();
    Optional<NetworkRecord> found = view.find(RecordKind.NETWORK, name);
    if (found.isEmpty()) return;
    NetworkRecord network = found.get();
    network.getServicesList().forEach(service -> proposal.relyOn(RecordKind.SERVICE, service));
    List<String> users =
        network.getServicesList().stream()
            .filter(
                user ->
                    view.service(user)
                        .filter(service -> NetworkMembership.mayUse(service, name))
                        .isPresent())
            .toList();
    if (NetworkMembership.isCollectable(network)
        && users.stream()
            .noneMatch(
                user -> NetworkMembership.keeps(view, view.service(user).orElseThrow(), network))) {
      proposal.delete(RecordKind.NETWORK, name);
      recordEvent(proposal, network, ReaperAction.NETWORK_COLLECTED, "no service uses " + name);
      return;
    }
    NetworkRecord.Builder kept = network.toBuilder().clearServices().addAllServices(users);
    network
        .getVirtualIpsMap()
        .forEach(
            (service, address) -> {
              if (users.contains(service) && wantsVirtualIp(view, service, name)) return;
              kept.removeVirtualIps(service);
              recordEvent(
                  proposal,
                  network,
                  ReaperAction.ADDRESS_FREED,
                  service + " no longer needs " + address);
            });
    Set<String> members =
        new HashSet<>(
            NetworkMembership.permanentMembers(
                view,
                users.stream().anyMatch(user -> view.service(user).orElseThrow().published())));
    NetworkMembership.tasksOn(view, network).forEach(task -> members.add(task.nodeId()));
    network
        .getGatewaysMap()
        .forEach(
            (node, address) -> {
              if (members.contains(node) || keepsItsAddress(view, node)) return;
              kept.removeGateways(node);
              recordEvent(
                  proposal,
                  network,
                  ReaperAction.ADDRESS_FREED,
                  "node " + view.nodeName(node) + " no longer needs " + address);
            });
    proposal.put(RecordKind.NETWORK, kept.build());
  }

  /** A node that is down, or cannot configure its kernel right now, still has its address. */
  private static boolean keepsItsAddress(ClusterView view, String nodeId) {
    return view.node(nodeId).filter(node -> node.down() || !node.canJoinOverlays()).isPresent();
  }

  /** The virtual IP stays until the last task of an earlier revision has left the network. */
  private static boolean wantsVirtualIp(ClusterView view, String name, String network) {
    ServiceView service = view.service(name).orElseThrow();
    return service.spec().getEndpointMode() != ENDPOINT_MODE_DNSRR
        && NetworkMembership.uses(view, service, network);
  }

  private static void recordEvent(
      Proposal proposal, NetworkRecord network, ReaperAction action, String message) {
    proposal.record(
        EventBuilders.of(EVENT_KIND_REAPER, action.word(), message).setStack(network.getStack()));
  }
}
