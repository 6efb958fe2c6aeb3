package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.Resources;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.GenericUnits;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Checks a task's reservations, host ports and per-node limit against a node: both for when the
 * leaving tasks are gone (to place the task) and for right now (to start it).
 */
final class CapacityCheck {
  /** A task that is in the way, and the resource that it holds. */
  record Conflict(TaskRecord task, String resource) {}

  private final ClusterView view;
  private final AllocationIndex allocations;
  private final int maxPerNode;
  private final Map<String, List<TaskRecord>> running = new HashMap<>();
  private final Map<String, List<TaskRecord>> justStarted = new HashMap<>();

  CapacityCheck(ClusterView view, ServiceView service, AllocationIndex allocations) {
    this.view = view;
    this.allocations = allocations;
    maxPerNode = service.spec().getPlacement().getMaxReplicasPerNode();
  }

  /** Why the task would not fit on the node even after the leaving tasks are gone. */
  Optional<String> rejectionReason(NodeView node, TaskRecord task) {
    NodeAllocations onNode = allocations.of(node.id());
    var claim = NodeAllocations.SlotClaim.of(task);
    if (maxPerNode > 0 && onNode.countSiblings(claim) >= maxPerNode)
      return Optional.of("max_replicas_per_node is " + maxPerNode);
    for (TaskRecord other : onNode.withHostPorts()) {
      if (NodeAllocations.SlotClaim.of(other).equals(claim) || !keepsItsPorts(other, task))
        continue;
      Optional<String> port = sharedPort(other, task);
      if (port.isPresent()) return Optional.of(port.get() + " is held by " + other.getService());
    }
    return shortfall(node, onNode.reservedByOthers(claim), task);
  }

  /** A task that must be gone before this task can start on the node. */
  Optional<Conflict> findConflict(String nodeId, TaskRecord task) {
    if (cannotConflict(task) || hasAmpleCapacity(nodeId, task)) return Optional.empty();
    List<TaskRecord> others = startedOn(nodeId);
    for (TaskRecord other : others) {
      Optional<String> port = sharedPort(other, task);
      if (port.isPresent()) return Optional.of(new Conflict(other, port.get()));
    }
    List<TaskRecord> siblings =
        others.stream()
            .filter(other -> !other.hasRun() && other.getService().equals(task.getService()))
            .toList();
    if (maxPerNode > 0 && !task.hasRun() && siblings.size() >= maxPerNode)
      return firstToLeave(siblings, "the node's last place under max_replicas_per_node");
    Resources reserved = TaskTemplates.totalReservations(others);
    return view.node(nodeId)
        .flatMap(node -> shortfall(node, reserved, task))
        .flatMap(rejectionReason -> firstToLeave(others, "room: the node is " + rejectionReason));
  }

  /** Whether the task has no reservations, host ports or per-node limit, and so cannot conflict. */
  boolean cannotConflict(TaskRecord task) {
    return maxPerNode == 0
        && task.getHostPortsCount() == 0
        && task.getReservations().getSerializedSize() == 0;
  }

  /** Picks the named units of the task's generic resources. Call only if it has no conflict. */
  Map<String, GenericUnits> freeUnits(TaskRecord task) {
    Map<String, GenericUnits> picked = new TreeMap<>();
    for (var wanted : task.getReservations().getGenericMap().entrySet()) {
      String kind = wanted.getKey();
      Set<String> free =
          new LinkedHashSet<>(
              names(
                  view.node(task.getNodeId())
                      .map(node -> node.facts().getGenericUnitsMap())
                      .orElse(Map.of()),
                  kind));
      for (TaskRecord other : startedOn(task.getNodeId()))
        names(other.getBindings().getGenericUnitsMap(), kind).forEach(free::remove);
      if (!free.isEmpty())
        picked.put(
            kind,
            GenericUnits.newBuilder()
                .addAllNames(free.stream().limit(wanted.getValue()).toList())
                .build());
    }
    return picked;
  }

  private static List<String> names(Map<String, GenericUnits> units, String kind) {
    return units.getOrDefault(kind, GenericUnits.getDefaultInstance()).getNamesList();
  }

  /** Notes that the task has just been told to run. */
  void recordStart(TaskRecord task) {
    justStarted.computeIfAbsent(task.getNodeId(), first -> new ArrayList<>()).add(task);
  }

  /** Whether the task has only reservations, and the node has enough for all its tasks. */
  private boolean hasAmpleCapacity(String nodeId, TaskRecord task) {
    return maxPerNode == 0
        && task.getHostPortsCount() == 0
        && view.node(nodeId)
            .flatMap(node -> shortfall(node, allocations.of(nodeId).reservedAtMost(), task))
            .isEmpty();
  }

  private List<TaskRecord> startedOn(String nodeId) {
    return Stream.concat(
            runningOn(nodeId).stream(), justStarted.getOrDefault(nodeId, List.of()).stream())
        .toList();
  }

  private List<TaskRecord> runningOn(String nodeId) {
    return running.computeIfAbsent(
        nodeId,
        id ->
            view.tasksOn(id).stream()
                .filter(task -> !task.finished() && task.desired() != DESIRED_STATE_PREPARE)
                .map(TaskView::record)
                .toList());
  }

  private Optional<Conflict> firstToLeave(List<TaskRecord> tasks, String resource) {
    return tasks.stream()
        .max(comparing(TaskRecord::getDesired).thenComparing(allocations::isSuperseded))
        .map(task -> new Conflict(task, resource));
  }

  private static Optional<String> shortfall(NodeView node, Resources reserved, TaskRecord task) {
    Resources capacity = node.facts().getCapacity();
    Resources wanted = task.getReservations();
    for (var kind : wanted.getGenericMap().entrySet()) {
      String name = kind.getKey();
      if (!capacity.containsGeneric(name)) return Optional.of("without " + name);
      long lacking =
          reserved.getGenericOrDefault(name, 0)
              + kind.getValue()
              - capacity.getGenericOrThrow(name);
      if (lacking > 0) return Optional.of(lacking + " " + name + " short");
    }
    long memory = reserved.getMemoryBytes() + wanted.getMemoryBytes() - capacity.getMemoryBytes();
    if (wanted.getMemoryBytes() > 0 && memory > 0)
      return Optional.of(CpuAndMemoryFormat.bytes(memory) + " short");
    long cpus = reserved.getNanoCpus() + wanted.getNanoCpus() - capacity.getNanoCpus();
    return wanted.getNanoCpus() > 0 && cpus > 0
        ? Optional.of(CpuAndMemoryFormat.cpus(cpus) + " short")
        : Optional.empty();
  }

  /** Another service's outdated task is expected to leave, so that two services can swap ports. */
  private boolean keepsItsPorts(TaskRecord other, TaskRecord task) {
    return other.getService().equals(task.getService())
        || view.hasService(
            other.getService(),
            owner -> !owner.removed() && owner.template() == other.getTemplate());
  }

  /** Describes a host port that both tasks need. */
  private static Optional<String> sharedPort(TaskRecord one, TaskRecord other) {
    for (Port port : one.getHostPortsList()) {
      if (other.getHostPortsList().stream().anyMatch(each -> PublishedPorts.overlap(port, each)))
        return Optional.of("host port " + PublishedPorts.address(port));
    }
    return Optional.empty();
  }
}
