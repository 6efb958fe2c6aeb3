package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.HandoverSlot;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.Handovers;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.MovedClaims;
import dev.muster.model.volume.VolumeGuard;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What a slot's local data asks of it: the nodes that it requires or prefers, and the previous
 * writer that it must wait for.
 */
final class SlotDataAffinity {
  private final ClusterView view;
  private final List<Requirement> requirements = new ArrayList<>();
  private final Set<String> preferredNodes = new HashSet<>();

  /** Restricts the slot to these nodes, with the reason to show to users. */
  private record Requirement(Set<String> nodeIds, String reason) {}

  private SlotDataAffinity(Proposal proposal, ServiceView service, Slot slot) {
    view = proposal.view();
    int number = slot.number();
    Optional<String> inSwarm = Handovers.slot(service, number).map(HandoverSlot::getNodeId);
    // This outranks all claims, since Swarm has written the data last.
    if (inSwarm.isPresent()) {
      preferredNodes.add(inSwarm.get());
      requirements.add(requireNodes("its task in Swarm", Set.of(inSwarm.get())));
      return;
    }
    UnnamedVolumeClaims.preferredNode(proposal, service, slot).ifPresent(preferredNodes::add);
    UnnamedVolumeClaims.tiedClaim(proposal, service, number)
        .ifPresent(
            claim ->
                requirements.add(requireNodes("its unnamed volume", Set.of(claim.getNodeId()))));
    for (Mount mount : DataClaims.localMounts(service.spec())) {
      List<DataClaim> slotClaims =
          DataClaims.claims(proposal, mount.getSource()).stream()
              .filter(claim -> claim.getSlot() == number)
              .toList();
      Optional<Requirement> requirement = requirement(service, number, mount, slotClaims);
      requirement.ifPresentOrElse(
          found -> preferredNodes.addAll(found.nodeIds()),
          () -> addPreference(mount, number, slotClaims));
      if (requirement.isEmpty()
          && slotClaims.stream().anyMatch(claim -> claim.getNodeId().isEmpty()))
        preferredNodes.addAll(
            new VolumeGuard(proposal, service).unclaimedHolders(mount.getSource()));
      if (!mount.getReadOnly()) requirement.ifPresent(requirements::add);
    }
  }

  /** A slot also waits for a node in maintenance that it would otherwise only prefer. */
  static SlotDataAffinity of(Proposal proposal, ServiceView service, Slot slot) {
    var affinity = new SlotDataAffinity(proposal, service, slot);
    if (!affinity.requirements.isEmpty()) return affinity;
    // Elsewhere its unnamed and read-only volumes would be empty.
    slot.stoppedForMaintenance()
        .map(TaskView::nodeId)
        .filter(affinity.preferredNodes::contains)
        .filter(id -> proposal.view().hasNode(id, node -> !node.drained()))
        .ifPresent(id -> affinity.requirements.add(affinity.requireNodes("its data", Set.of(id))));
    affinity.awaitMaintenance(proposal, "its data", Set.copyOf(affinity.preferredNodes));
    if (service.global()) return affinity;
    // A follower that cannot move could never start again, once its partner had moved.
    for (ServiceView follower : Colocation.liveFollowers(proposal.view(), service)) {
      if (follower.global()) continue;
      int step = Math.max(1, service.replicas());
      for (int number = slot.number(); number <= follower.replicas(); number += step)
        affinity.awaitMaintenance(
            proposal, "its follower " + follower.name(), neededNodes(proposal, follower, number));
    }
    return affinity;
  }

  /** The nodes with the slot's data or, if it has none, those that its constraints allow. */
  private static Set<String> neededNodes(Proposal proposal, ServiceView service, int number) {
    var slot = new Slot(number, Optional.empty(), Optional.empty(), Optional.empty(), List.of());
    Set<String> withData = new SlotDataAffinity(proposal, service, slot).preferredNodes;
    if (!withData.isEmpty()) return withData;
    var filter = new NodeFilter(service);
    return proposal.view().nodes().stream()
        .filter(node -> filter.allows(node.record()))
        .map(NodeView::id)
        .collect(toSet());
  }

  private void awaitMaintenance(Proposal proposal, String needed, Set<String> nodeIds) {
    Predicate<NodeView> returns = node -> NodeMaintenance.keepsSlots(node, proposal::hasReached);
    if (requirements.isEmpty()
        && !nodeIds.isEmpty()
        && nodeIds.stream().sorted().allMatch(id -> view.hasNode(id, returns)))
      requirements.add(requireNodes(needed, nodeIds));
  }

  Optional<String> rejectionReason(String nodeId) {
    return requirements.stream()
        .filter(requirement -> !requirement.nodeIds().contains(nodeId))
        .findFirst()
        .map(Requirement::reason);
  }

  boolean restrictsNodes() {
    return !requirements.isEmpty();
  }

  Set<String> preferredNodes() {
    return preferredNodes;
  }

  /**
   * Finds where a mount's data is. The slot's own claim counts first. A new slot takes over from a
   * writer that has given the data up, as after a rename, or else uses a volume that predates
   * Muster.
   */
  private Optional<Requirement> requirement(
      ServiceView service, int slot, Mount mount, List<DataClaim> slotClaims) {
    String source = mount.getSource();
    Optional<DataClaim> own =
        slotClaims.stream().filter(claim -> claim.getService().equals(service.name())).findFirst();
    if (own.isPresent()) return requireHost(source, own.get().getNodeId());
    List<DataClaim> writers = slotClaims.stream().filter(DataClaim::getWrites).toList();
    if (!writers.isEmpty()) {
      String latest = writers.get(writers.size() - 1).getNodeId();
      boolean givenUp =
          writers.stream()
              .anyMatch(
                  claim ->
                      claim.getNodeId().equals(latest)
                          && !writes(view, claim.getService(), source));
      return givenUp ? requireHost(source, latest) : Optional.empty();
    }
    if (slot > 1 || mount.getType() != MOUNT_TYPE_VOLUME) return Optional.empty();
    Set<String> holders = holders(source);
    if (!holders.isEmpty()) return Optional.of(requireNodes(source, holders));
    return view.nodes().stream()
        .filter(node -> node.report() == null && !node.lost())
        .findFirst()
        .map(
            node ->
                new Requirement(
                    Set.of(), source + " may be on " + node.name() + ", which has not reported"));
  }

  /** A host that was removed and has rejoined has a new node id, but still has its volumes. */
  private Optional<Requirement> requireHost(String source, String nodeId) {
    if (nodeId.isEmpty()) return Optional.empty();
    if (view.node(nodeId).isPresent()) return Optional.of(requireNodes(source, Set.of(nodeId)));
    String host = view.nodeName(nodeId);
    Optional<String> rejoined =
        holders(source).stream().filter(id -> view.nodeName(id).equals(host)).findFirst();
    return Optional.of(requireNodes(source, Set.of(rejoined.orElse(nodeId))));
  }

  private Requirement requireNodes(String source, Set<String> nodeIds) {
    Stream<String> names = nodeIds.stream().map(this::describeNode);
    return new Requirement(nodeIds, source + " is on " + names.sorted().collect(joining(", ")));
  }

  private String describeNode(String id) {
    return MovedClaims.unknownTarget(view, id)
        .map(name -> name + " (it joined after the backup, and is not back or not admitted yet)")
        .orElseGet(() -> view.nodeName(id) + (view.node(id).isEmpty() ? " (removed)" : ""));
  }

  /** Prefers the nodes of services that share the volume, or else those that have it. */
  private void addPreference(Mount mount, int slot, List<DataClaim> slotClaims) {
    if (mount.getType() != MOUNT_TYPE_VOLUME) return;
    List<String> shared =
        slotClaims.stream().map(DataClaim::getNodeId).filter(id -> !id.isEmpty()).toList();
    preferredNodes.addAll(shared.isEmpty() && slot == 1 ? holders(mount.getSource()) : shared);
  }

  private Set<String> holders(String volume) {
    return view.nodes().stream()
        .filter(node -> node.status().getVolumesList().contains(volume))
        .map(NodeView::id)
        .collect(toSet());
  }

  /**
   * An unfinished previous writer of the placed task's data, from outside the task's own slot. The
   * task must wait for it when data passes from one service to another, as in a rename.
   */
  static Optional<TaskView> lastWriter(ClusterView view, ServiceView service, TaskRecord task) {
    ServiceSpec spec = service.spec();
    if (!DataClaims.isSoleWriter(spec, task)) return Optional.empty();
    Set<String> local =
        ServiceSpecs.isGlobal(spec)
            ? Set.copyOf(task.getDataList())
            : DataClaims.localMounts(spec).stream().map(Mount::getSource).collect(toSet());
    for (TaskRecord other : view.all(RecordKind.TASK)) {
      if (other.getDesired() == DESIRED_STATE_PREPARE || other.getStoppedUnreachable()) continue;
      for (String source : other.getDataList()) {
        if (!task.getDataList().contains(source)) continue;
        if (local.contains(source) && !other.getNodeId().equals(task.getNodeId())) continue;
        if (!givesUp(view, service, other, source)) continue;
        TaskView writer = view.task(other.getId()).orElseThrow();
        if (!writer.finished()) return Optional.of(writer);
      }
    }
    return Optional.empty();
  }

  /** Whether the service exists and its current spec still writes the source. */
  private static boolean writes(ClusterView view, String service, String source) {
    return view.hasService(
        service,
        found ->
            !found.removed()
                && TaskTemplates.writableSources(found.spec().getTemplate()).contains(source));
  }

  /**
   * Whether the other task's service gives up the source. A service that was removed and deployed
   * again in another mode also does, since it numbers its slots differently.
   */
  private static boolean givesUp(
      ClusterView view, ServiceView service, TaskRecord other, String source) {
    if (!other.getService().equals(service.name()))
      return !writes(view, other.getService(), source);
    return service
        .revisionOf(other.getTemplate())
        .filter(revision -> ServiceSpecs.isGlobal(revision.getSpec()) != service.global())
        .isPresent();
  }
}
