package dev.muster.scheduler.plan;

import static dev.muster.model.change.EventBuilders.taskEvent;

import com.google.common.base.Joiner;
import dev.muster.api.v1.Event;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.MovedClaims;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.DataRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Records which node has a slot's unnamed volumes, so that the slot's next task prefers that node,
 * even after a scale-down. Only the node knows of these volumes, since an image may declare them.
 * The record has a claim for each node that the slot has been on, the current one last.
 */
final class UnnamedVolumeClaims {
  private UnnamedVolumeClaims() {}

  /** Records the volumes of the slot's newest container, with an event if the node has changed. */
  static void update(Proposal proposal, ServiceView service, Slot slot) {
    Optional<TaskView> newest =
        newestStarted(slot).filter(task -> task.status().getUnnamedVolumesCount() > 0);
    if (newest.isEmpty() || service.global()) return;
    TaskView task = newest.get();
    String source = source(service, slot);
    List<DataClaim> claims = new ArrayList<>(claims(proposal, service, slot));
    Optional<DataClaim> before = last(claims);
    DataClaim claim =
        DataClaim.newBuilder()
            .setService(service.id())
            .setSlot(slot.number())
            .setNodeId(task.nodeId())
            // After a failed move, the drain must not go on without the volumes.
            .setTied(
                before
                        .filter(old -> old.getTied() && old.getNodeId().equals(task.nodeId()))
                        .isPresent()
                    && proposal.view().hasNode(task.nodeId(), NodeView::drained))
            .putAllUnnamedVolumes(task.status().getUnnamedVolumesMap())
            .build();
    if (before.equals(Optional.of(claim))) return;
    ClusterView view = proposal.view();
    // Compare by name, since a host that was removed and has rejoined still has its volumes.
    String host = view.nodeName(task.nodeId());
    boolean returns = claims.removeIf(old -> view.nodeName(old.getNodeId()).equals(host));
    claims.removeIf(old -> view.node(old.getNodeId()).isEmpty());
    proposal.put(
        RecordKind.DATA,
        DataRecord.newBuilder().setSource(source).addAllClaims(claims).addClaims(claim).build());
    MovedClaims.follow(proposal, source, task.record(), claim.getUnnamedVolumesMap());
    before
        .filter(left -> !view.nodeName(left.getNodeId()).equals(host))
        .ifPresent(left -> proposal.record(leftBehindEvent(view, task, left, returns)));
  }

  /** The node with the volumes, unless they are disposable or the slot now runs without them. */
  static Optional<String> preferredNode(Proposal proposal, ServiceView service, Slot slot) {
    Optional<DataClaim> claim = last(claims(proposal, service, slot));
    if (claim.isEmpty() || DataClaims.isDisposable(service.spec())) return Optional.empty();
    boolean runsWithout =
        newestStarted(slot)
            .filter(task -> task.running() && task.status().getUnnamedVolumesCount() == 0)
            .isPresent();
    return runsWithout ? Optional.empty() : claim.map(DataClaim::getNodeId);
  }

  /**
   * The claim on volumes that a move has taken along, or is to. The slot must wait for its node.
   */
  static Optional<DataClaim> tiedClaim(Proposal proposal, ServiceView service, int slot) {
    return last(DataClaims.claims(proposal, DataClaims.unnamedSource(service.name(), slot)))
        .filter(claim -> claim.getTied() && claim.getService().equals(service.id()));
  }

  /** A leaving task that may still write to the volumes that the next task would get. */
  static Optional<TaskView> lastWriter(Slot slot, String nodeId) {
    return slot.leaving().stream()
        .filter(task -> task.nodeId().equals(nodeId))
        .filter(task -> task.status().getUnnamedVolumesCount() > 0)
        .findFirst();
  }

  private static Optional<TaskView> newestStarted(Slot slot) {
    for (int index = slot.tasks().size() - 1; index >= 0; index--) {
      TaskView task = slot.tasks().get(index);
      if (task.wanted() && task.status().getAttempts() > 0 && !task.record().getDataMoved())
        return Optional.of(task);
    }
    return Optional.empty();
  }

  private static Event.Builder leftBehindEvent(
      ClusterView view, TaskView task, DataClaim left, boolean returns) {
    String volumes =
        Joiner.on(", ")
            .withKeyValueSeparator(" in ")
            .join(new TreeMap<>(left.getUnnamedVolumesMap()));
    String message =
        "it starts on %s with %s; its data stays on %s: %s"
            .formatted(
                view.nodeName(task.nodeId()),
                returns
                    ? "the unnamed volumes that it had there before"
                    : "new, empty unnamed volumes",
                view.nodeName(left.getNodeId()),
                volumes);
    return taskEvent(view, task.record(), "volumes-left-behind", message);
  }

  /** A service that was removed and deployed again has a new id, and starts with new volumes. */
  private static List<DataClaim> claims(Proposal proposal, ServiceView service, Slot slot) {
    return DataClaims.claims(proposal, source(service, slot)).stream()
        .filter(claim -> claim.getService().equals(service.id()))
        .toList();
  }

  private static Optional<DataClaim> last(List<DataClaim> claims) {
    return claims.isEmpty() ? Optional.empty() : Optional.of(claims.get(claims.size() - 1));
  }

  private static String source(ServiceView service, Slot slot) {
    return DataClaims.unnamedSource(service.name(), slot.number());
  }
}
