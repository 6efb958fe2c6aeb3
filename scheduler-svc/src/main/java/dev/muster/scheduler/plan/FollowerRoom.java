package dev.muster.scheduler.plan;

import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Keeps a partner that a maintenance displaces off the nodes where its followers do not fit. They
 * can run only beside it, and nothing would bring it back after the maintenance.
 */
final class FollowerRoom {
  /** A follower's slot, with a task that stands for what it needs. */
  private record Follower(ServiceView service, TaskRecord task) {}

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final AllocationIndex allocations;
  private final Map<Integer, List<Follower>> bySlot = new HashMap<>();

  FollowerRoom(Proposal proposal, ServiceView service, AllocationIndex allocations) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.allocations = allocations;
  }

  /** Why the followers that are not on the node yet could not join the slot's task there. */
  Optional<String> rejectionReason(NodeView node, TaskRecord task, Slot slot) {
    if (service.global() || Colocation.followers(view, service.name()).isEmpty())
      return Optional.empty();
    // A partner that cannot leave, or that comes back to its node, strands no follower.
    boolean returns =
        slot.stoppedForMaintenance().filter(old -> old.nodeId().equals(node.id())).isPresent()
            && NodeMaintenance.keepsSlots(node, proposal::hasReached);
    if (returns || !DataClaims.localMounts(service.spec()).isEmpty()) return Optional.empty();
    NodeAllocations onNode = allocations.of(node.id());
    List<Follower> arriving =
        bySlot.computeIfAbsent(slot.number(), number -> displacedFollowers(slot)).stream()
            .filter(follower -> !onNode.isClaimed(NodeAllocations.SlotClaim.of(follower.task())))
            .toList();
    var together =
        TaskTemplates.totalReservations(
            Stream.concat(Stream.of(task), arriving.stream().map(Follower::task))
                .filter(each -> !onNode.isClaimed(NodeAllocations.SlotClaim.of(each)))
                .toList());
    for (Follower follower : arriving) {
      String prefix = "its follower " + follower.service().name() + " does not fit: ";
      TaskRecord needs = follower.task().toBuilder().setReservations(together).build();
      Optional<String> reason =
          new NodeFilter(follower.service())
              .rejectionReason(node.record())
              .or(
                  () ->
                      new CapacityCheck(view, follower.service(), allocations)
                          .rejectionReason(node, needs));
      if (reason.isPresent()) return Optional.of(prefix + reason.get());
    }
    return Optional.empty();
  }

  private List<Follower> displacedFollowers(Slot slot) {
    // A node forgets its tasks when its maintenance ends, which may be before it can take them.
    boolean returning =
        slot.stoppedForMaintenance().isPresent()
            && view.nodes().stream()
                .anyMatch(node -> NodeMaintenance.keepsSlots(node, proposal::hasReached));
    List<Follower> followers = new ArrayList<>();
    for (ServiceView follower : Colocation.liveFollowers(view, service)) {
      if (follower.global()
          || follower.stopped()
          || ServiceSpecs.isJob(follower.spec())
          || ServiceSchedule.of(view, follower).isPresent()) continue;
      int step = Math.max(1, service.replicas());
      for (int number = slot.number(); number <= follower.replicas(); number += step) {
        if ((returning || wasOnNodeInMaintenance(follower, number)) && !hasEnded(follower, number))
          followers.add(
              new Follower(follower, TaskRecordWriter.draft(proposal, follower, "", number)));
      }
    }
    return followers;
  }

  private boolean hasEnded(ServiceView follower, int number) {
    return view.replicasOf(follower.name()).stream()
        .anyMatch(task -> task.slot() == number && task.wanted() && task.finished());
  }

  private boolean wasOnNodeInMaintenance(ServiceView follower, int number) {
    return view.nodes().stream()
        .flatMap(node -> node.record().getMaintenanceTasksList().stream())
        .anyMatch(
            task ->
                !task.getRun()
                    && task.getSlot() == number
                    && task.getService().equals(follower.name()));
  }
}
