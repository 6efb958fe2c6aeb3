package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.Cause.CAUSE_NO_NODE;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Cause;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.VolumeConflicts;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.FolderContents;
import dev.muster.rules.PlacementConstraint;
import dev.muster.rules.ResourceFormat;
import dev.muster.rules.ResourceNames;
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

/**
 * Chooses nodes for one service's tasks: filters out those that do not fit, and ranks the rest.
 */
final class NodeSelector {
  /**
   * The chosen node, or else the reasons why nodes were rejected, with counts.
   */
  record Choice(Optional<NodeView> node, Cause cause, String refusal) {}

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final AllocationIndex census;
  private final CapacityCheck room;
  private final AddressAllocator addresses;
  private final NodeFilter fit;
  private final VolumeConflicts volumes;
  private final Map<String, Optional<String>> standing = new HashMap<>();

  NodeSelector(
      Proposal proposal,
      ServiceView service,
      AllocationIndex census,
      CapacityCheck room,
      AddressAllocator addresses) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.census = census;
    this.room = room;
    this.addresses = addresses;
    fit = new NodeFilter(service);
    volumes = new VolumeConflicts(service);
  }

  /**
   * The best node that fits. Has no side effects.
   */
  Choice choose(TaskRecord task, Slot slot) {
    var ties = new DataAffinity(proposal, service, slot);
    Predicate<NodeView> fits =
        node -> refusal(node, task, slot).isEmpty() && ties.objection(node.id()).isEmpty();
    Optional<NodeView> best =
        contenders(task, slot, ties, fits).stream().filter(fits).min(ranking(task, slot, ties));
    return best.isPresent() ? new Choice(best, CAUSE_UNSPECIFIED, "") : refuse(task, slot, ties);
  }

  /**
   * The nodes worth ranking. Nodes unrelated to the slot usually rank by load alone, and then only the least loaded of them needs to be considered.
   */
  private List<NodeView> contenders(
      TaskRecord task, Slot slot, DataAffinity ties, Predicate<NodeView> fits) {
    if (ServiceSpecs.global(service.spec())
        || service.spec().getPlacement().getSpreadCount() > 0
        || (startsBeside(slot) && !room.undemanding(task))) return eligible(slot);
    Set<String> ids = new HashSet<>(task.getShunsList());
    ids.addAll(ties.liked());
    ids.add(invited(slot));
    slot.tasks().forEach(other -> ids.add(other.nodeId()));
    census
        .emptiest(service.name(), id -> !ids.contains(id) && fits.test(view.node(id).orElseThrow()))
        .ifPresent(ids::add);
    return ids.stream().flatMap(id -> view.node(id).stream()).toList();
  }

  private List<NodeView> eligible(Slot slot) {
    if (!ServiceSpecs.global(service.spec())) return view.nodes();
    return view.nodes().stream()
        .filter(node -> node.record().getNumber() == slot.number())
        .toList();
  }

  private Choice refuse(TaskRecord task, Slot slot, DataAffinity ties) {
    List<String> refusals = new ArrayList<>();
    boolean onlyForData = false;
    for (NodeView node : eligible(slot)) {
      Optional<String> refusal = refusal(node, task, slot);
      onlyForData |= refusal.isEmpty();
      refusal.or(() -> ties.objection(node.id())).ifPresent(refusals::add);
    }
    if (!onlyForData)
      return new Choice(Optional.empty(), CAUSE_NO_NODE, NodeFilter.tally(refusals));
    return new Choice(
        Optional.empty(),
        CAUSE_DATA_ELSEWHERE,
        NodeFilter.tally(refusals)
            + ". To start it elsewhere, without its data: "
            + DataClaims.override(service.name(), slot.number()));
  }

  /**
   * Orders nodes from best to worst for the task. Ties go by name.
   */
  private Comparator<NodeView> ranking(TaskRecord task, Slot slot, DataAffinity ties) {
    var seat = NodeAllocations.Seat.of(task);
    String invited = invited(slot);
    String home = slot.incumbent().or(slot::current).map(TaskView::nodeId).orElse("");
    boolean startsBeside = startsBeside(slot);
    Comparator<NodeView> ranking =
        comparing((NodeView node) -> task.getShunsList().contains(node.id()))
            .thenComparing(node -> !node.id().equals(invited))
            .thenComparing(node -> !ties.liked().contains(node.id()));
    List<String> spread = service.spec().getPlacement().getSpreadList();
    for (int depth = 1; depth <= spread.size(); depth++)
      ranking = ranking.thenComparing(crowding(spread.subList(0, depth), seat));
    return ranking
        .thenComparing(node -> census.of(node.id()).siblingsOf(seat))
        .thenComparing(node -> startsBeside && room.rival(node.id(), task).isPresent())
        .thenComparing(node -> slot.incumbent().isEmpty() || !node.id().equals(home))
        .thenComparing(node -> census.of(node.id()).othersThan(seat))
        .thenComparing(node -> !node.id().equals(home))
        .thenComparing(NodeView::name)
        .thenComparing(NodeView::id);
  }

  private static String invited(Slot slot) {
    return slot.displaced().map(leaver -> leaver.task().record().getMoveTo()).orElse("");
  }

  private boolean startsBeside(Slot slot) {
    return slot.incumbent().isPresent() && service.policy().getOrder() == UPDATE_ORDER_START_FIRST;
  }

  /**
   * Counts, for a node, the service's tasks on all nodes with the same values for the spread keys.
   */
  private Function<NodeView, Integer> crowding(List<String> keys, NodeAllocations.Seat seat) {
    Function<NodeView, List<String>> group =
        node ->
            keys.stream()
                .map(
                    key ->
                        NodeFilter.value(node.record(), PlacementConstraint.label(key).orElse(key)))
                .toList();
    Map<List<String>, Integer> counts = new HashMap<>();
    view.nodes().stream()
        .filter(node -> !node.lost() && fit.objection(node.record()).isEmpty())
        .forEach(
            node ->
                counts.merge(
                    group.apply(node), census.of(node.id()).siblingsOf(seat), Integer::sum));
    return node -> counts.getOrDefault(group.apply(node), 0);
  }

  private Optional<String> refusal(NodeView node, TaskRecord task, Slot slot) {
    boolean beingLeft =
        slot.displaced().filter(leaver -> leaver.task().nodeId().equals(node.id())).isPresent();
    boolean closed =
        node.record().getAvailability() == AVAILABILITY_PAUSE
            && slot.incumbent().filter(old -> old.nodeId().equals(node.id())).isEmpty();
    return standing
        .computeIfAbsent(node.id(), id -> objection(node))
        .or(() -> closed ? Optional.of("it is paused") : Optional.empty())
        .or(() -> beingLeft ? Optional.of("the task is moving off it") : Optional.empty())
        .or(() -> otherVolume(node, slot))
        .or(() -> addresses.objection(node))
        .or(() -> room.lack(node, task));
  }

  /**
   * Why the node cannot run any task of the service.
   */
  private Optional<String> objection(NodeView node) {
    if (!node.record().hasFacts()) return Optional.of(node.obstacle());
    List<String> holders = service.current().getImageHoldersList();
    return fit.objection(node.record())
        .or(() -> node.ready() ? Optional.empty() : Optional.of(node.obstacle()))
        .or(
            () ->
                holders.isEmpty() || holders.contains(node.id())
                    ? Optional.empty()
                    : Optional.of("it lacks the image, which no registry gives out"))
        .or(() -> outdatedAgent(node))
        .or(() -> missingVolume(node))
        .or(() -> missingNetwork(node))
        .or(() -> tooFewCpus(node));
  }

  private Optional<String> otherVolume(NodeView node, Slot slot) {
    return volumes.on(node, OptionalInt.of(slot.number())).stream()
        .findFirst()
        .map(
            conflict ->
                "its volume "
                    + conflict.volume()
                    + " "
                    + conflict.difference()
                    + " (give the volume a new name, or remove it there)");
  }

  /**
   * An outdated agent would delete unnamed volumes, mount a folder as a file, or create an empty folder.
   */
  private Optional<String> outdatedAgent(NodeView node) {
    if (!node.outdatedAgent() || service.current().getTemplateSince() == 0) return Optional.empty();
    boolean needsMore =
        service.record().getHostPathsCount() > 0
            || service.current().getContentsMap().values().stream()
                .anyMatch(content -> content.endsWith(FolderContents.CONTENT_SUFFIX))
            || service.spec().getTemplate().getMountsList().stream()
                .anyMatch(
                    mount -> mount.getType() == MOUNT_TYPE_VOLUME && mount.getSource().isEmpty());
    return needsMore ? Optional.of("its agent must be upgraded first") : Optional.empty();
  }

  private Optional<String> missingNetwork(NodeView node) {
    return TaskTemplates.networks(service.spec().getTemplate()).stream()
        .filter(
            name ->
                proposal.find(RecordKind.NETWORK, name).isEmpty()
                    && !ResourceNames.ENGINE_NETWORKS.contains(name)
                    && !node.status().getForeignNetworksList().contains(name))
        .findFirst()
        .map(
            name ->
                "the external network "
                    + name
                    + " does not exist there, and `muster network create` has not made it");
  }

  /**
   * The engine rejects a CPU limit that is above the node's CPU count.
   */
  private Optional<String> tooFewCpus(NodeView node) {
    long limit = service.spec().getTemplate().getLimits().getNanoCpus();
    return limit > node.facts().getCapacity().getNanoCpus()
        ? Optional.of("it has less than the limit of " + ResourceFormat.cpus(limit))
        : Optional.empty();
  }

  private Optional<String> missingVolume(NodeView node) {
    return service.spec().getTemplate().getMountsList().stream()
        .filter(
            mount ->
                mount.getVolume().getExternal()
                    && !mount.getSource().contains("{{")
                    && !node.status().getVolumesList().contains(mount.getSource()))
        .findFirst()
        .map(mount -> "the external volume " + mount.getSource() + " does not exist there");
  }
}
