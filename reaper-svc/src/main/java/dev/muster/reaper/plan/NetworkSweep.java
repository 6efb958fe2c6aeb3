package dev.muster.reaper.plan;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;

import dev.muster.model.command.AttachmentLeases;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.NetworkRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Frees the network addresses of services, nodes and attached containers that no longer need them,
 * and deletes a stack's network once no service uses it.
 */
final class NetworkSweep {
  private final Proposal proposal;
  private final ClusterView view;
  private final NetworkRecord network;
  private final String name;

  private NetworkSweep(Proposal proposal, NetworkRecord network) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.network = network;
    this.name = network.getSpec().getName();
  }

  static void decide(Proposal proposal, String name) {
    proposal
        .view()
        .find(RecordKind.NETWORK, name)
        .map(
            known ->
                known.toBuilder()
                    .clearAttachments()
                    .addAllAttachments(AttachmentLeases.reconciled(proposal, known))
                    .build())
        .ifPresent(network -> new NetworkSweep(proposal, network).decide());
  }

  private void decide() {
    network.getServicesList().forEach(service -> proposal.relyOn(RecordKind.SERVICE, service));
    List<String> users =
        network.getServicesList().stream()
            .filter(user -> view.hasService(user, each -> NetworkMembership.mayUse(each, name)))
            .toList();
    List<ServiceView> services =
        users.stream().map(user -> view.service(user).orElseThrow()).toList();

    if (NetworkMembership.isCollectable(network)
        && services.stream().noneMatch(user -> NetworkMembership.keeps(view, user, network))) {
      proposal.delete(RecordKind.NETWORK, name);
      recordEvent(ReaperAction.NETWORK_COLLECTED, "no service uses " + name);
      return;
    }
    NetworkRecord.Builder kept = network.toBuilder().clearServices().addAllServices(users);
    for (var lease : network.getVirtualIpsMap().entrySet()) {
      String service = lease.getKey();
      if (users.contains(service) && wantsVirtualIp(view.service(service).orElseThrow())) continue;
      kept.removeVirtualIps(service);
      recordEvent(ReaperAction.ADDRESS_FREED, service + " no longer needs " + lease.getValue());
    }
    boolean published = services.stream().anyMatch(ServiceView::published);
    Set<String> members = new HashSet<>(NetworkMembership.permanentMembers(view, published));
    NetworkMembership.tasksOn(view, network).forEach(task -> members.add(task.nodeId()));
    network.getAttachmentsList().forEach(attached -> members.add(attached.getNodeId()));
    for (var lease : network.getGatewaysMap().entrySet()) {
      String node = lease.getKey();
      if (members.contains(node) || keepsItsAddress(node)) continue;
      kept.removeGateways(node);
      recordEvent(
          ReaperAction.ADDRESS_FREED,
          "node " + view.nodeName(node) + " no longer needs " + lease.getValue());
    }
    proposal.put(RecordKind.NETWORK, kept.build());
  }

  /** A node that is down, or cannot configure its kernel right now, still has its address. */
  private boolean keepsItsAddress(String nodeId) {
    return view.hasNode(nodeId, node -> node.down() || !node.canJoinOverlays());
  }

  /** The virtual IP stays until the last task of an earlier revision has left the network. */
  private boolean wantsVirtualIp(ServiceView service) {
    return service.spec().getEndpointMode() != ENDPOINT_MODE_DNSRR
        && NetworkMembership.uses(view, service, name);
  }

  private void recordEvent(ReaperAction action, String message) {
    proposal.record(action.event(message).setStack(network.getStack()));
  }
}
