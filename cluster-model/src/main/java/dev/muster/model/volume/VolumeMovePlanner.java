package dev.muster.model.volume;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UPDATED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_CANCELLED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_COPYING;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toCollection;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.CancelVolumeMoveRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MoveVolumesRequest;
import dev.muster.api.v1.MovedSlot;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.ServiceChange;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.api.v1.Volume;
import dev.muster.api.v1.VolumeMove;
import dev.muster.model.ApiException;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumeMoveObstacles.Group;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** Checks and records new moves of volumes. A move that cannot work is refused with the reason. */
public final class VolumeMovePlanner {
  private static final int ENDED_MOVES_KEPT = 100;

  private final Proposal proposal;
  private final ClusterView view;
  private final RandomGenerator random;
  private final VolumeMoveObstacles obstacles;

  public VolumeMovePlanner(Proposal proposal, RandomGenerator random) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.random = random;
    obstacles = new VolumeMoveObstacles(proposal);
  }

  /** Asking again for a move that is under way or done changes nothing. */
  public ChangeResponse move(MoveVolumesRequest request) {
    ServiceView service = QueryTarget.service(view, request.getService());
    NodeView target = QueryTarget.node(view, request.getNode());
    int slot = request.getSlot();
    String name = service.name() + "." + Integer.toUnsignedString(slot);
    ChangeResponse.Builder response = ChangeResponse.newBuilder();
    Optional<VolumeMove> active = VolumesView.of(proposal).activeMove(service.name(), slot);
    if (active.isPresent()) {
      if (!active.get().getTargetId().equals(target.id()))
        throw ApiException.refused(
            "%s is moving to %s already. `muster volume move --cancel %s` ends that"
                .formatted(name, active.get().getTarget(), name));
      return describe(active.get(), response).build();
    }
    requireMovable(service, slot);
    NodeView source = sourceOf(service, slot);
    if (source.id().equals(target.id())) {
      response
          .addChangesBuilder()
          .setService(service.name())
          .setKind(CHANGE_KIND_UNCHANGED)
          .setRevision(service.revision());
      addGoal(service, response);
      return response.build();
    }
    Group group = group(service, slot, source);
    Optional<String> obstacle = obstacles.ofTarget(group, target);
    if (obstacle.isPresent())
      throw ApiException.refused(name + " cannot move to " + target.name() + ": " + obstacle.get());
    return describe(begin(group, target), response).build();
  }

  /**
   * Drains the node, and moves every slot that has volumes there. One that cannot refuses it all.
   */
  public ChangeResponse drain(UpdateNodeRequest request) {
    if (request.getAvailability() != AVAILABILITY_DRAIN || request.getRoleValue() != 0)
      throw ApiException.invalid("move_data goes with a drain, and with no change of role");
    NodeView source = QueryTarget.node(view, request.getNode());
    ChangeResponse.Builder response = new NodeAdminChanges(proposal).update(request).toBuilder();
    Set<String> refusals = new LinkedHashSet<>();
    for (MovedSlot slot : slotsWithDataOn(source)) {
      if (VolumesView.of(proposal).activeMove(slot.getService(), slot.getSlot()).isPresent())
        continue;
      try {
        Group group = group(proposal.service(slot.getService()), slot.getSlot(), source);
        begin(group, chooseTarget(group));
      } catch (ApiException refusal) {
        // A slot that is scaled away holds no drain up, and is named among the warnings.
        if (slot.getSlot() <= Math.max(1, proposal.service(slot.getService()).replicas()))
          refusals.add(String.valueOf(refusal.getMessage()));
      }
    }
    if (!refusals.isEmpty())
      throw ApiException.refused(
          "nothing was changed, because not all data can leave %s:\n%s\nTo keep the data there through a reboot: `muster node maintenance %s`"
              .formatted(source.name(), String.join("\n", refusals), source.name()));
    warnOfWhatStays(source, response);
    for (VolumeMove move : VolumesView.of(proposal).activeMoves()) {
      if (move.getSourceId().equals(source.id())) describe(move, response);
    }
    return response.build();
  }

  public ChangeResponse cancel(CancelVolumeMoveRequest request) {
    String name = request.getService() + "." + Integer.toUnsignedString(request.getSlot());
    VolumeMove move =
        VolumesView.of(proposal)
            .activeMove(request.getService(), request.getSlot())
            .orElseThrow(() -> ApiException.refused(name + " is not being moved"));
    VolumeMoveReconciler.end(proposal, move, VOLUME_MOVE_STAGE_CANCELLED, "");
    ChangeResponse.Builder response = ChangeResponse.newBuilder();
    for (String each : VolumeMoves.services(move)) {
      Optional<ServiceView> service = view.liveService(each);
      if (service.isEmpty()) continue;
      addChange(service.get(), response).addDetails("its data stays on " + move.getSource());
      // On a drained node the slot goes back to waiting for a way out, which is no failure of this.
      if (!view.hasNode(move.getSourceId(), NodeView::drained)) addGoal(service.get(), response);
    }
    return response.build();
  }

  private void warnOfWhatStays(NodeView node, ChangeResponse.Builder response) {
    var catalog = new VolumeCatalog(view, node);
    List<String> staying =
        catalog.lastKnown().stream()
            .flatMap(found -> catalog.describe(found).stream())
            .filter(volume -> volume.getState() != VOLUME_STATE_STALE)
            .map(Volume::getName)
            .filter(name -> VolumesView.of(proposal).activity(name, node).isEmpty())
            .toList();
    if (!staying.isEmpty())
      response.addWarnings(
          "these volumes are not moved, and stay on "
              + node.name()
              + ": "
              + String.join(", ", staying));
  }

  /** Those that a drain would keep waiting for their data, or start without it. */
  private Set<MovedSlot> slotsWithDataOn(NodeView node) {
    Set<MovedSlot> slots = new LinkedHashSet<>();
    List<SlotVolumes.Claim> claims = SlotVolumes.claimsOn(view, node);
    for (ServiceView service : view.liveServices().toList()) {
      if (service.global() || VolumeMoveObstacles.hasDataLabel(service)) continue;
      int last =
          claims.stream()
              .filter(claim -> claim.service().equals(service.name()))
              .mapToInt(SlotVolumes.Claim::slot)
              .max()
              .orElse(0);
      for (int slot = 1; slot <= Math.max(last, service.replicas()); slot++) {
        List<Mount> written =
            DataClaims.localMounts(service.spec()).stream()
                .filter(mount -> !mount.getReadOnly())
                .toList();
        if (claimedNodes(service, slot, written).contains(node.name()))
          slots.add(VolumeMoves.slot(service, slot));
      }
    }
    return slots;
  }

  private NodeView sourceOf(ServiceView service, int slot) {
    String name = service.name() + "." + Integer.toUnsignedString(slot);
    Set<String> nodes = claimedNodes(service, slot, DataClaims.localMounts(service.spec()));
    if (nodes.isEmpty() && (slot < 1 || slot > Math.max(1, service.replicas())))
      throw ApiException.refused(service.name() + " has no slot " + Integer.toUnsignedString(slot));
    if (nodes.isEmpty())
      throw ApiException.refused(
          name
              + " has no local volume on any node. A volume with another driver, or on the network, is not Muster's to move");
    if (nodes.size() > 1)
      throw ApiException.refused(name + " has data on several nodes: " + String.join(", ", nodes));
    return view.nodes().stream()
        .filter(node -> nodes.contains(node.name()))
        .findFirst()
        .orElseThrow(
            () ->
                ApiException.refused(
                    name + " has its data on " + nodes.iterator().next() + ", which was removed"));
  }

  private Set<String> claimedNodes(ServiceView service, int slot, List<Mount> mounts) {
    Stream<DataClaim> named =
        mounts.stream()
            .flatMap(
                mount -> SlotVolumes.ownClaim(view, service, slot, mount.getSource()).stream());
    Optional<DataClaim> unnamed =
        SlotVolumes.unnamedClaims(view, service, slot).stream().reduce((older, newer) -> newer);
    return Stream.concat(named, unnamed.stream())
        .filter(claim -> !claim.getNodeId().isEmpty())
        .map(claim -> view.nodeName(claim.getNodeId()))
        .collect(toCollection(TreeSet::new));
  }

  private Group group(ServiceView first, int slot, NodeView source) {
    List<SlotVolumes.Claim> claims =
        SlotVolumes.claimsOn(view, source).stream().filter(SlotVolumes.Claim::current).toList();
    List<MovedSlot> slots = new ArrayList<>(List.of(VolumeMoves.slot(first, slot)));
    SortedSet<String> volumes = new TreeSet<>();
    for (int next = 0; next < slots.size(); next++) {
      MovedSlot member = slots.get(next);
      requireMovable(proposal.service(member.getService()), member.getSlot());
      for (SlotVolumes.Claim claim : claims) {
        if (claim.service().equals(member.getService()) && claim.slot() == member.getSlot())
          volumes.add(claim.volume());
      }
      claims.stream()
          .filter(claim -> volumes.contains(claim.volume()))
          .map(claim -> VolumeMoves.slot(proposal.service(claim.service()), claim.slot()))
          .distinct()
          .filter(sharer -> !slots.contains(sharer))
          .toList()
          .forEach(slots::add);
    }
    var group = new Group(source, slots, volumes);
    Optional<String> obstacle = obstacles.ofSource(group);
    if (obstacle.isPresent())
      throw ApiException.refused(
          "%s.%d cannot leave %s: %s".formatted(first.name(), slot, source.name(), obstacle.get()));
    return group;
  }

  private void requireMovable(ServiceView service, int slot) {
    proposal.relyOn(RecordKind.SERVICE, service.name());
    Optional<String> obstacle = obstacles.ofService(service);
    if (obstacle.isPresent())
      throw ApiException.refused(
          "the data of %s.%s cannot be moved: %s"
              .formatted(service.name(), Integer.toUnsignedString(slot), obstacle.get()));
  }

  /** Prefers a node with room for the reservations, and then the one with the fewest tasks. */
  private NodeView chooseTarget(Group group) {
    List<NodeView> others =
        view.nodes().stream().filter(node -> !node.id().equals(group.source().id())).toList();
    Optional<NodeView> best =
        others.stream()
            .filter(node -> obstacles.ofTarget(group, node).isEmpty())
            .min(
                comparing((NodeView node) -> !hasRoom(node, group))
                    .thenComparing(node -> tasksWith(node, group).size())
                    .thenComparing(NodeView::name));
    if (best.isPresent()) return best.get();
    String reasons =
        others.isEmpty()
            ? "there is no other"
            : NodeFilter.summarizeReasons(
                others.stream().flatMap(node -> obstacles.ofTarget(group, node).stream()).toList());
    MovedSlot first = group.slots().get(0);
    throw ApiException.refused(
        "no node can take %s.%d: %s".formatted(first.getService(), first.getSlot(), reasons));
  }

  private boolean hasRoom(NodeView node, Group group) {
    Resources reserved = TaskTemplates.totalReservations(tasksWith(node, group));
    Resources capacity = node.facts().getCapacity();
    return reserved.getMemoryBytes() <= capacity.getMemoryBytes()
        && reserved.getNanoCpus() <= capacity.getNanoCpus();
  }

  /** The tasks that the node would have once this group and the other moves have arrived. */
  private List<TaskRecord> tasksWith(NodeView node, Group group) {
    Stream<MovedSlot> others =
        VolumesView.of(proposal).activeMoves().stream()
            .filter(move -> move.getTargetId().equals(node.id()))
            .flatMap(move -> move.getSlotsList().stream());
    Stream<TaskRecord> arriving =
        Stream.concat(group.slots().stream(), others)
            .flatMap(slot -> view.service(slot.getService()).stream())
            .map(service -> service.newTask("", 0, proposal.timestamp()).build());
    Stream<TaskRecord> present =
        view.tasksOn(node.id()).stream()
            .filter(TaskView::active)
            .map(TaskView::record)
            .filter(task -> task.getVolumeMove().isEmpty());
    return Stream.concat(present, arriving).toList();
  }

  @CanIgnoreReturnValue
  private VolumeMove begin(Group group, NodeView target) {
    VolumeMove move =
        VolumeMove.newBuilder()
            .setId(ObjectNames.newId(random))
            .addAllSlots(group.slots())
            .addAllVolumes(group.volumes())
            .setSourceId(group.source().id())
            .setSource(group.source().name())
            .setTargetId(target.id())
            .setTarget(target.name())
            .setStage(VOLUME_MOVE_STAGE_COPYING)
            .setStartTime(proposal.timestamp())
            .setUpdateTime(proposal.timestamp())
            .build();
    VolumesView.edit(
        proposal,
        record -> {
          List<VolumeMove> ended =
              record.getMovesList().stream().filter(old -> !VolumeMoves.isActive(old)).toList();
          if (ended.size() >= ENDED_MOVES_KEPT)
            record.removeMoves(record.getMovesList().indexOf(ended.get(0)));
          record.addMoves(move);
        });
    group
        .slots()
        .forEach(slot -> DataClaims.tieUnnamed(proposal, slot.getService(), slot.getSlot(), true));
    VolumeMoveReconciler.recordEvents(proposal, move, "move-started", VolumeMoves.route(move));
    return move;
  }

  @CanIgnoreReturnValue
  private ChangeResponse.Builder describe(VolumeMove move, ChangeResponse.Builder response) {
    for (MovedSlot slot : move.getSlotsList()) {
      view.service(slot.getService())
          .ifPresent(
              service ->
                  addChange(service, response)
                      .addDetails(
                          "slot " + slot.getSlot() + " moves with " + VolumeMoves.route(move)));
    }
    for (String name : VolumeMoves.services(move)) {
      // The drain's own goal would end the wait as soon as a failed move left the slot no node.
      List<Goal> others =
          response.getWait().getGoalsList().stream()
              .filter(goal -> !goal.getService().equals(name) || !goal.getVolumeMove().isEmpty())
              .toList();
      response.getWaitBuilder().clearGoals().addAllGoals(others);
      view.service(name)
          .ifPresent(service -> addGoal(service, response).setVolumeMove(move.getId()));
    }
    return response;
  }

  private static ServiceChange.Builder addChange(
      ServiceView service, ChangeResponse.Builder response) {
    return response
        .addChangesBuilder()
        .setService(service.name())
        .setKind(CHANGE_KIND_UPDATED)
        .setRevision(service.revision());
  }

  @CanIgnoreReturnValue
  private Goal.Builder addGoal(ServiceView service, ChangeResponse.Builder response) {
    return response
        .getWaitBuilder()
        .addGoalsBuilder()
        .setService(service.name())
        .setStopped(service.stopped())
        .setSince(proposal.timestamp());
  }
}
