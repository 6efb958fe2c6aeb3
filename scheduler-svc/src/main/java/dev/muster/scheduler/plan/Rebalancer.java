package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview.Move;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the running tasks that would be placed on another node if they were scheduled now. */
final class Rebalancer {
  private final Proposal proposal;
  private final ClusterView view;
  private final AllocationIndex allocations;
  private final Map<String, Move> moves = new LinkedHashMap<>();

  Rebalancer(Proposal proposal) {
    this.proposal = proposal;
    view = proposal.view();
    allocations = new AllocationIndex(view);
  }

  /**
   * A task moves only to a strictly better node, so the search ends and a second call finds no
   * moves.
   */
  List<Move> moves() {
    boolean moved = true;
    for (int round = 0; moved && round < view.nodes().size(); round++) {
      moved = false;
      for (ServiceView service : view.services()) {
        if (!movable(service)) continue;
        var capacity = new CapacityCheck(view, service, allocations);
        var addresses = new AddressAllocator(proposal, service);
        var selector =
            new NodeSelector(
                proposal,
                service,
                allocations,
                capacity,
                addresses,
                new Colocation(proposal, service));
        for (Slot slot : Slot.all(proposal, service, ServiceSlots.of(view, service)))
          moved |= tryMove(selector, slot);
      }
    }
    return moves.values().stream()
        .filter(move -> !move.nodeId().equals(move.task().nodeId()))
        .toList();
  }

  private boolean tryMove(NodeSelector selector, Slot slot) {
    if (slot.oldTask().isPresent() || slot.displaced().isPresent()) return false;
    TaskView task = slot.current().filter(TaskView::running).orElse(null);
    if (task == null || !view.hasNode(task.nodeId(), Rebalancer::isActive)) return false;
    String from = moves.getOrDefault(task.id(), new Move(task, task.nodeId())).nodeId();
    var movedTask = new TaskView(task.record().toBuilder().setNodeId(from).build(), task.report());
    List<TaskView> tasks = Stream.concat(slot.tasks().stream(), Stream.of(movedTask)).toList();
    var asMoved =
        new Slot(slot.number(), Optional.of(movedTask), Optional.empty(), Optional.empty(), tasks);
    String to = selector.choose(task.record(), asMoved).node().map(NodeView::id).orElse(from);
    if (to.equals(from)) return false;
    allocations.remove(from, task.record());
    allocations.add(to, task.record());
    moves.put(task.id(), new Move(task, to));
    return true;
  }

  private static boolean movable(ServiceView service) {
    ServiceSpec spec = service.spec();
    return !ServiceSpecs.isGlobal(spec)
        && !ServiceSpecs.isJob(spec)
        && TaskTemplates.writableSources(spec.getTemplate()).isEmpty()
        && DataClaims.localMounts(spec).isEmpty();
  }

  private static boolean isActive(NodeView node) {
    return node.ready()
        && !node.inMaintenance()
        && node.record().getAvailability() != AVAILABILITY_PAUSE;
  }
}
