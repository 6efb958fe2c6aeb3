package dev.muster.reaper.plan;

import static java.util.stream.Collectors.joining;

import dev.muster.model.change.PortAllocator;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.PortLease;
import dev.muster.store.v1.PortRecord;
import java.util.List;
import java.util.Optional;

/**
 * Releases the lease of a port that its service no longer publishes, and frees the port once every
 * live node has closed it.
 */
final class PortLeaseSweep {
  private PortLeaseSweep() {}

  static void decide(Proposal proposal, String port) {
    Optional<PortRecord> record = proposal.view().find(RecordKind.PORT, port);
    for (PortLease lease : record.map(PortRecord::getLeasesList).orElse(List.of())) {
      if (lease.getReleaseId().isEmpty()) collectIfOwnerless(proposal, lease);
      else freeIfReleased(proposal, lease);
    }
  }

  private static void collectIfOwnerless(Proposal proposal, PortLease lease) {
    boolean owned =
        proposal.view().liveService(lease.getService()).stream()
            .flatMap(service -> service.current().getPortsList().stream())
            .anyMatch(port -> PublishedPorts.withoutTarget(port).equals(lease.getPort()));
    if (owned) return;
    proposal.relyOn(RecordKind.SERVICE, lease.getService());
    new PortAllocator(proposal).release(lease);
    recordEvent(proposal, lease, ReaperAction.LEASE_COLLECTED, "no service publishes it");
  }

  private static void freeIfReleased(Proposal proposal, PortLease lease) {
    List<NodeView> unconfirmed =
        proposal.view().nodes().stream()
            .filter(node -> !node.status().getReleasedList().contains(lease.getReleaseId()))
            .toList();
    // A node that is down closes the listener when it returns, since its assignments omit the port.
    if (!unconfirmed.stream().allMatch(NodeView::down)) return;
    unconfirmed.forEach(node -> proposal.relyOn(RecordKind.NODE, node.id()));
    new PortAllocator(proposal).deleteLease(lease);
    String names = unconfirmed.stream().map(NodeView::name).collect(joining(", "));
    String message =
        unconfirmed.isEmpty()
            ? "every node has released it"
            : "settled for nodes that are down: " + names;
    recordEvent(proposal, lease, ReaperAction.PORT_FREED, message);
  }

  private static void recordEvent(
      Proposal proposal, PortLease lease, ReaperAction action, String message) {
    proposal.record(
        action
            .event(message)
            .setService(lease.getService())
            .setStack(lease.getStack())
            .setPort(PublishedPorts.address(lease.getPort())));
  }
}
