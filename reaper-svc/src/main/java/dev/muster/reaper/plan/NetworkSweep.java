package dev.muster.reaper.plan;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;

import dev.muster.state.change.Events;
import dev.muster.state.model.ClusterView;
import dev.muster.state.model.Kind;
import dev.muster.state.model.Proposal;
import dev.muster.state.model.ServiceView;
import dev.muster.state.place.Meshes;
import dev.muster.store.v1.NetworkRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Takes back a network's addresses from those who are gone, and deletes it when no service uses it.
 */
final class NetworkSweep {
  private NetworkSweep() {}

  static void decide(Proposal proposal, String name) {
    ClusterView view = proposal.view();
    Optional<NetworkRecord> found = view.find(Kind.NETWORK, name);
    if (found.isEmpty()) return;
    NetworkRecord network = found.get();
    network.getServicesList().forEach(service -> proposal.relyOn(Kind.SERVICE, service));
    List<String> users =
        network.getServicesList().stream()
            .filter(
                user ->
                    view.service(user).filter(service -> Meshes.mayUse(service, name)).isPresent())
            .toList();
    if (Meshes.collectable(network)
        && users.stream()
            .noneMatch(user -> Meshes.keeps(view, view.service(user).orElseThrow(), network))) {
      proposal.delete(Kind.NETWORK, name);
      record(proposal, network, Action.NETWORK_COLLECTED, "no service uses " + name);
      return;
    }
    NetworkRecord.Builder kept = network.toBuilder().clearServices().addAllServices(users);
    network
        .getVirtualIpsMap()
        .forEach(
            (service, address) -> {
              if (users.contains(service) && wantsVirtualIp(view, service, name)) return;
              kept.removeVirtualIps(service);
              record(
                  proposal, network, Action.ADDRESS_FREED, service + " no longer needs " + address);
            });
    Set<String> members =
        new HashSet<>(
            Meshes.standingMembers(
                view,
                users.stream().anyMatch(user -> view.service(user).orElseThrow().published())));
    Meshes.tasksOn(view, network).forEach(task -> members.add(task.nodeId()));
    network
        .getGatewaysMap()
        .forEach(
            (node, address) -> {
              if (members.contains(node) || keepsItsAddress(view, node)) return;
              kept.removeGateways(node);
              record(
                  proposal,
                  network,
                  Action.ADDRESS_FREED,
                  "node " + view.nodeName(node) + " no longer needs " + address);
            });
    proposal.put(Kind.NETWORK, kept.build());
  }

  /** A node that is out of touch, or cannot program its kernel just now, still has it. */
  private static boolean keepsItsAddress(ClusterView view, String nodeId) {
    return view.node(nodeId).filter(node -> node.down() || !node.meshes()).isPresent();
  }

  /** Tasks of an earlier revision keep theirs until they are gone. */
  private static boolean wantsVirtualIp(ClusterView view, String name, String network) {
    ServiceView service = view.service(name).orElseThrow();
    return service.spec().getEndpointMode() != ENDPOINT_MODE_DNSRR
        && Meshes.uses(view, service, network);
  }

  private static void record(
      Proposal proposal, NetworkRecord network, Action action, String message) {
    proposal.record(
        Events.of(EVENT_KIND_REAPER, action.word(), message).setStack(network.getStack()));
  }
}
