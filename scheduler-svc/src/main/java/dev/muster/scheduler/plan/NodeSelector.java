package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.Cause.CAUSE_MAINTENANCE;
import static dev.muster.api.v1.Cause.CAUSE_NO_NODE;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.Cause.CAUSE_VOLUME_BUSY;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.VolumeMove;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.placement.VolumeConflicts;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumeGuard;
import dev.muster.model.volume.VolumesView;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Chooses nodes for one service's tasks: filters out those that do not fit, and ranks the rest. */
final class NodeSelector {
  /** The chosen node, or else the reasons why nodes were rejected, with counts. */
  record Choice(Optional<NodeView> node, Cause cause, String rejectionReason) {}

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final AllocationIndex allocations;
  private final CapacityCheck capacity;
  private final AddressAllocator addresses;
  private final Colocation colocation;
  private final FollowerRoom followers;
  private final NodeFilter filter;
  private final VolumeConflicts volumes;
  private final VolumeGuard volumeGuard;
  private final NodeRequirements requirements;
  private final NoFitCache noFits;
  private final Map<String, Optional<String>> serviceRejections = new HashMap<>();

  NodeSelector(
      Proposal proposal,
      ServiceView service,
      AllocationIndex allocations,
      CapacityCheck capacity,
      AddressAllocator addresses,
      Colocation colocation) {
    this.colocation = colocation;
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.allocations = allocations;
    this.capacity = capacity;
    this.addresses = addresses;
    followers = new FollowerRoom(proposal, service, allocations);
    filter = new NodeFilter(service);
    volumes = new VolumeConflicts(service);
    volumeGuard = new VolumeGuard(proposal, service);
    requirements = new NodeRequirements(proposal, service, volumeGuard);
    noFits = new NoFitCache(proposal, service);
  }

  /** The best node that fits. Has no side effects. */
  Choice choose(TaskRecord task, Slot slot) {
    if (!task.getVolumeMove().isEmpty()) return chooseMoveTarget(task, slot);
    var affinity = SlotDataAffinity.of(proposal, service, slot);
    return noFits.choose(task, slot, affinity, () -> search(task, slot, affinity));
  }

  private Choice search(TaskRecord task, Slot slot, SlotDataAffinity affinity) {
    Predicate<NodeView> fits =
        node ->
            rejectionReason(node, task, slot).isEmpty()
                && affinity.rejectionReason(node.id()).isEmpty()
                && volumeGuard.staleReason(slot.number(), node).isEmpty()
                && volumeGuard.busyReason(task, node).isEmpty();
    Optional<NodeView> best =
        candidates(task, slot, affinity, fits).stream()
            .filter(fits)
            .min(ranking(task, slot, affinity));
    return best.isPresent()
        ? new Choice(best, CAUSE_UNSPECIFIED, "")
        : explainNoFit(task, slot, affinity);
  }

  /** The task's data will come to the target, so only its other needs count. */
  private Choice chooseMoveTarget(TaskRecord task, Slot slot) {
    VolumeMove move = VolumesView.of(view).move(task.getVolumeMove()).orElseThrow();
    Optional<NodeView> target = view.node(move.getTargetId());
    return target
        .map(node -> rejectionReason(node, task, slot))
        .orElse(Optional.of("it was removed"))
        .map(
            reason ->
                new Choice(
                    Optional.empty(),
                    CAUSE_NO_NODE,
                    move.getTarget() + " cannot take " + service.name() + ": " + reason))
        .orElseGet(() -> new Choice(target, CAUSE_UNSPECIFIED, ""));
  }

  /**
   * The nodes worth ranking. Nodes unrelated to the slot usually rank by load alone, and then only
   * the least loaded of them needs to be considered.
   */
  private List<NodeView> candidates(
      TaskRecord task, Slot slot, SlotDataAffinity affinity, Predicate<NodeView> fits) {
    if (service.global()
        || service.spec().getPlacement().getSpreadCount() > 0
        || !Colocation.followers(view, service.name()).isEmpty()
        || (startsBeside(slot) && !capacity.cannotConflict(task))) return eligible(slot);
    Set<String> ids = new HashSet<>(task.getAvoidedNodesList());
    ids.addAll(affinity.preferredNodes());
    ids.add(moveTarget(slot));
    slot.tasks().forEach(other -> ids.add(other.nodeId()));
    allocations
        .leastLoaded(
            service.name(), id -> !ids.contains(id) && fits.test(view.node(id).orElseThrow()))
        .ifPresent(ids::add);
    return ids.stream().flatMap(id -> view.node(id).stream()).toList();
  }

  private List<NodeView> eligible(Slot slot) {
    if (!service.global()) return view.nodes();
    return view.nodes().stream()
        .filter(node -> node.record().getNumber() == slot.number())
        .toList();
  }

  private Choice explainNoFit(TaskRecord task, Slot slot, SlotDataAffinity affinity) {
    List<String> reasons = new ArrayList<>();
    boolean onlyForData = false;
    Optional<NodeView> home = Optional.empty();
    for (NodeView node : eligible(slot)) {
      Optional<String> reason = rejectionReason(node, task, slot);
      Optional<String> elsewhere = affinity.rejectionReason(node.id());
      Optional<String> busy = volumeGuard.busyReason(task, node);
      if (elsewhere.isEmpty() && busy.isPresent())
        return new Choice(Optional.empty(), CAUSE_VOLUME_BUSY, busy.get());
      onlyForData |= reason.isEmpty() && elsewhere.isPresent();
      if (elsewhere.isEmpty() && affinity.preferredNodes().contains(node.id()))
        home = Optional.of(node);
      reason
          .or(() -> elsewhere)
          .or(() -> volumeGuard.staleReason(slot.number(), node))
          .ifPresent(reasons::add);
    }
    String message = NodeFilter.summarizeReasons(reasons);
    String awaited =
        eligible(slot).stream()
            .filter(node -> node.inMaintenance() && filter.allows(node.record()))
            .filter(node -> affinity.rejectionReason(node.id()).isEmpty())
            .filter(node -> capacity.rejectionReason(node, task).isEmpty())
            .filter(requirements::suitsAfterMaintenance)
            .filter(node -> volumeConflict(node, slot).isEmpty())
            .map(NodeView::name)
            .collect(joining(" or "));
    if (!awaited.isEmpty())
      return new Choice(
          Optional.empty(), CAUSE_MAINTENANCE, "it waits for " + awaited + " (" + message + ")");
    if (!onlyForData) return new Choice(Optional.empty(), CAUSE_NO_NODE, message);
    message +=
        home.filter(NodeView::ready).map(node -> waysToKeepData(slot, node)).orElse("")
            + ". To start it elsewhere, without its data: "
            + DataClaims.abandonCommand(service.name(), slot.number());
    return new Choice(Optional.empty(), CAUSE_DATA_ELSEWHERE, message);
  }

  private String waysToKeepData(Slot slot, NodeView home) {
    String move = "`muster volume move " + service.name() + "." + slot.number() + " NODE`";
    if (!home.drained()) return ". To move it with its volumes: " + move;
    return (". To move it with its volumes: `muster node drain --move-data %s`, or %s."
            + " To stop it there until the host is back: `muster node maintenance %s`")
        .formatted(home.name(), move, home.name());
  }

  /** Orders nodes from best to worst for the task. Ties go by name. */
  private Comparator<NodeView> ranking(TaskRecord task, Slot slot, SlotDataAffinity affinity) {
    var claim = NodeAllocations.SlotClaim.of(task);
    String moveTarget = moveTarget(slot);
    String currentNodeId = slot.oldTask().or(slot::current).map(TaskView::nodeId).orElse("");
    boolean startsBeside = startsBeside(slot);
    Comparator<NodeView> ranking =
        comparing((NodeView node) -> task.getAvoidedNodesList().contains(node.id()))
            .thenComparing(node -> !node.id().equals(moveTarget))
            .thenComparing(node -> !affinity.preferredNodes().contains(node.id()));
    ranking =
        colocation.rankingForFollowers(slot.number()).map(ranking::thenComparing).orElse(ranking);
    List<String> spread = ServiceSpecs.spreadKeys(service.spec().getPlacement());
    for (int depth = 1; depth <= spread.size(); depth++)
      ranking = ranking.thenComparing(spreadCount(spread.subList(0, depth), claim));
    return ranking
        .thenComparing(node -> allocations.of(node.id()).countSiblings(claim))
        .thenComparing(node -> startsBeside && capacity.findConflict(node.id(), task).isPresent())
        .thenComparing(node -> slot.oldTask().isEmpty() || !node.id().equals(currentNodeId))
        .thenComparing(node -> allocations.of(node.id()).countOthers(claim))
        .thenComparing(node -> !node.id().equals(currentNodeId))
        .thenComparing(NodeView::name)
        .thenComparing(NodeView::id);
  }

  private static String moveTarget(Slot slot) {
    return slot.displaced().map(displaced -> displaced.task().record().getMoveTo()).orElse("");
  }

  private boolean startsBeside(Slot slot) {
    return slot.oldTask().isPresent() && service.policy().getOrder() == UPDATE_ORDER_START_FIRST;
  }

  /** Counts the service's tasks on all nodes that share a node's values for the keys. */
  private Function<NodeView, Integer> spreadCount(
      List<String> keys, NodeAllocations.SlotClaim claim) {

    Function<NodeView, List<String>> group =
        node -> keys.stream().map(key -> NodeFilter.attribute(node.record(), key)).toList();
    Map<List<String>, Integer> counts = new HashMap<>();
    for (NodeView node : view.nodes()) {
      if (node.lost() || !filter.allows(node.record())) continue;
      counts.merge(group.apply(node), allocations.of(node.id()).countSiblings(claim), Integer::sum);
    }
    return node -> counts.getOrDefault(group.apply(node), 0);
  }

  private Optional<String> rejectionReason(NodeView given, TaskRecord task, Slot slot) {
    boolean returns = task.getReturning() && task.getVolumeMove().isEmpty();
    NodeView node = returns ? given.asActive() : given;
    boolean beingLeft =
        slot.displaced()
            .filter(displaced -> displaced.task().nodeId().equals(node.id()))
            .isPresent();
    boolean paused =
        node.record().getAvailability() == AVAILABILITY_PAUSE
            && slot.oldTask().filter(old -> old.nodeId().equals(node.id())).isEmpty();
    return (returns
            ? serviceRejectionReason(node)
            : serviceRejections.computeIfAbsent(node.id(), id -> serviceRejectionReason(node)))
        .or(() -> requirements.unmetNeedOf(task, node))
        .or(() -> paused ? Optional.of("it is paused") : Optional.empty())
        .or(() -> beingLeft ? Optional.of("the task is moving off it") : Optional.empty())
        .or(() -> colocation.rejectionReason(node.id(), slot.number()))
        .or(() -> volumeConflict(node, slot))
        .or(() -> addresses.rejectionReason(node))
        .or(() -> capacity.rejectionReason(node, task))
        .or(() -> task.hasRun() ? Optional.empty() : followers.rejectionReason(node, task, slot));
  }

  /** Why the node cannot run any task of the service. */
  private Optional<String> serviceRejectionReason(NodeView node) {
    if (!node.record().hasFacts()) return Optional.of(node.notReadyReason());

    Optional<String> filtered = filter.rejectionReason(node.record());
    if (filtered.isPresent()) return filtered;
    if (node.inMaintenance()) return Optional.of(NodeMaintenance.REJECTION);
    return node.ready() ? requirements.unmetNeed(node) : Optional.of(node.notReadyReason());
  }

  private Optional<String> volumeConflict(NodeView node, Slot slot) {
    return volumes.on(node, OptionalInt.of(slot.number())).stream()
        .findFirst()
        .map(
            conflict ->
                "its volume %s %s (give the volume a new name, or remove it there)"
                    .formatted(conflict.volume(), conflict.difference()));
  }
}
