package dev.muster.model.volume;

import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_COPYING;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.VolumeMove;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.VolumeLock;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Tells the scheduler where one service's tasks may not start: on a volume that is being worked on,
 * and on a stale copy. Asking makes the proposal rely on the answer.
 */
public record VolumeGuard(Proposal proposal, ServiceView service) {
  /** Why the task must wait before it goes to the node, or starts there. */
  public Optional<String> busyReason(TaskRecord task, NodeView node) {
    Set<String> mounted = SlotVolumes.of(proposal.view(), service, task.getSlot(), node);
    if (mounted.isEmpty()) return Optional.empty();
    VolumesView volumes = VolumesView.of(proposal);
    Optional<VolumeMove> own = volumes.activeMove(service.name(), task.getSlot());
    if (own.isPresent()) {
      boolean mayRun =
          own.get().getStage() == VOLUME_MOVE_STAGE_COPYING
              && own.get().getSourceId().equals(node.id());
      return mayRun ? Optional.empty() : Optional.of("moving " + VolumeMoves.route(own.get()));
    }
    Optional<String> unsettled =
        new VolumeTombstones(proposal.view(), node).unsettledReason(mounted);
    if (unsettled.isPresent()) return unsettled;
    for (String volume : mounted) {
      Optional<String> activity = volumes.activity(volume, node);
      // A slot with no data of its own yet would miss the data that is on its way.
      if (activity.isEmpty() && !service.global() && !mayTake(volume, task.getSlot(), node))
        activity =
            arrivals(volumes, volume)
                .flatMap(target -> volumes.activity(volume, target).stream())
                .findFirst();
      if (activity.isPresent()) return activity;
    }
    return Optional.empty();
  }

  /** Why the slot may not have what the node has under its volumes' names. */
  public Optional<String> staleReason(int slot, NodeView node) {
    VolumesView volumes = VolumesView.of(proposal.view());
    Optional<String> missing =
        new VolumeTombstones(proposal.view(), node).missingCopyReason(service.name(), slot);
    if (missing.isPresent() || volumes.record().getStaleCopiesCount() == 0) return missing;
    return SlotVolumes.of(proposal.view(), service, slot, node).stream()
        .flatMap(volume -> volumes.staleCopy(volume, node).stream())
        .filter(
            copy ->
                !mayTake(copy.getVolume(), slot, node)
                    || !unclaimedHolders(copy.getVolume()).isEmpty())
        .findFirst()
        .map(
            copy ->
                "its %s is a stale copy (%s; `muster volume rm` removes it)"
                    .formatted(copy.getVolume(), copy.getReason()));
  }

  /**
   * The ready nodes whose volume of this name is neither stale nor a slot's, as after an import.
   */
  public List<String> unclaimedHolders(String volume) {
    ClusterView view = proposal.view();
    return view.nodes().stream()
        .filter(node -> node.ready() && node.status().getVolumesList().contains(volume))
        .filter(node -> VolumesView.of(view).staleCopy(volume, node).isEmpty())
        .filter(
            node ->
                SlotVolumes.claimsOn(view, node).stream()
                    .noneMatch(claim -> claim.volume().equals(volume)))
        .map(NodeView::id)
        .toList();
  }

  /** Whether a move will bring the volume to the node. */
  public boolean isArriving(String volume, NodeView node) {
    return VolumesView.of(proposal.view()).activeMoves().stream()
        .anyMatch(
            move -> move.getTargetId().equals(node.id()) && move.getVolumesList().contains(volume));
  }

  private Stream<NodeView> arrivals(VolumesView volumes, String volume) {
    return Stream.concat(
            volumes.activeMoves().stream()
                .filter(move -> move.getVolumesList().contains(volume))
                .map(VolumeMove::getTargetId),
            volumes.record().getLocksList().stream()
                .filter(
                    lock ->
                        lock.getVolume().equals(volume)
                            && lock.getPurpose().equals(VolumeLocks.IMPORTED))
                .map(VolumeLock::getNodeId))
        .flatMap(id -> proposal.view().node(id).stream());
  }

  /** Whether the slot's claim is on this node, or a user has let it take whatever it finds. */
  private boolean mayTake(String volume, int slot, NodeView node) {
    ClusterView view = proposal.view();
    List<DataClaim> unnamed = SlotVolumes.unnamedClaims(view, service, slot);
    if (unnamed.stream().anyMatch(claim -> claim.getUnnamedVolumesMap().containsValue(volume)))
      return unnamed.get(unnamed.size() - 1).getNodeId().equals(node.id());
    return service.spec().getTemplate().getMountsList().stream()
        .map(Mount::getSource)
        .filter(source -> SlotVolumes.name(service, source, slot, node).equals(volume))
        .flatMap(source -> SlotVolumes.ownClaim(view, service, slot, source).stream())
        .anyMatch(
            claim ->
                claim.getNodeId().isEmpty()
                    || view.nodeName(claim.getNodeId()).equals(node.name()));
  }
}
