package dev.muster.scheduler.plan;

import com.google.common.base.Suppliers;
import dev.muster.api.v1.Mount;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumesView;
import dev.muster.store.v1.TaskRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Remembers during one decision that no node fits a slot, so that the nodes are not searched again
 * for each further slot that has the same needs.
 */
final class NoFitCache {
  /** All that the search reads of a task and its slot, if the slot's number plays no part. */
  private record Needs(
      List<?> resources, Optional<String> oldNode, Optional<String> leftNode, List<?> placed) {}

  private final Proposal proposal;
  private final ServiceView service;
  private final Map<Needs, NodeSelector.Choice> known = new HashMap<>();
  private final Supplier<Boolean> hasInterchangeableSlots =
      Suppliers.memoize(this::findInterchangeable);

  NoFitCache(Proposal proposal, ServiceView service) {
    this.proposal = proposal;
    this.service = service;
  }

  /** The result of the search, or of an earlier one that found no node for the same needs. */
  NodeSelector.Choice choose(
      TaskRecord task, Slot slot, SlotDataAffinity affinity, Supplier<NodeSelector.Choice> search) {
    NodeSelector.Choice choice =
        known.isEmpty() || !isInterchangeable(task, slot, affinity)
            ? null
            : known.get(needs(task, slot));
    if (choice != null) return choice;
    choice = search.get();
    if (choice.node().isEmpty() && isInterchangeable(task, slot, affinity))
      known.put(needs(task, slot), choice);
    return choice;
  }

  private static Needs needs(TaskRecord task, Slot slot) {
    return new Needs(
        List.of(task.getReservations(), task.getHostPortsList(), task.getReturning()),
        slot.oldTask().map(TaskView::nodeId),
        slot.displaced().map(displaced -> displaced.task().nodeId()),
        slot.tasks().stream()
            .filter(TaskView::occupiesNode)
            .map(each -> List.of(each.nodeId(), each.wanted(), each.record().getReservations()))
            .toList());
  }

  private boolean isInterchangeable(TaskRecord task, Slot slot, SlotDataAffinity affinity) {
    return hasInterchangeableSlots.get()
        && !task.hasRun()
        && !affinity.restrictsNodes()
        && DataClaims.claims(proposal, DataClaims.unnamedSource(service.name(), slot.number()))
            .isEmpty();
  }

  private boolean findInterchangeable() {
    List<Mount> mounts = service.spec().getTemplate().getMountsList();
    return !service.global()
        && TaskTemplates.partners(service.spec().getTemplate()).isEmpty()
        && Colocation.followers(proposal.view(), service.name()).isEmpty()
        && mounts.stream().noneMatch(NoFitCache::hasPlaceholder)
        && (mounts.isEmpty() || areVolumesAtRest());
  }

  private static boolean hasPlaceholder(Mount mount) {
    return mount.getSource().contains("{{")
        || mount.getVolume().getDriverOptionsMap().values().stream()
            .anyMatch(value -> value.contains("{{"));
  }

  /** Moves, locks and stale copies affect each slot in a way of its own. */
  private boolean areVolumesAtRest() {
    VolumesView volumes = VolumesView.of(proposal.view());
    return volumes.activeMoves().isEmpty()
        && volumes.record().getLocksCount() == 0
        && volumes.record().getStaleCopiesCount() == 0;
  }
}
