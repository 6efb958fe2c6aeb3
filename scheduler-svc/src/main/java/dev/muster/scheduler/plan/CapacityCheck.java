package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.Resources;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.ResourceFormat;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Checks a task's reservations, host ports and per-node limit against a node: both for when the leaving tasks are gone (to place the task) and for right now (to start it).
 */
final class CapacityCheck {
  /**
   * A task that is in the way, and the resource that it holds.
   */
  record Rival(TaskRecord task, String over) {}

  private final ClusterView view;
  private final AllocationIndex census;
  private final int mostPerNode;
  private final Map<String, List<TaskRecord>> running = new HashMap<>();
  private final Map<String, List<TaskRecord>> taken = new HashMap<>();

  CapacityCheck(ClusterView view, ServiceView service, AllocationIndex census) {
    this.view = view;
    this.census = census;
    mostPerNode = service.spec().getPlacement().getMaxReplicasPerNode();
  }

  /**
   * Why the task would not fit on the node even after the leaving tasks are gone.
   */
  Optional<String> lack(NodeView node, TaskRecord task) {
    NodeAllocations tenants = census.of(node.id());
    var seat = NodeAllocations.Seat.of(task);
    if (mostPerNode > 0 && tenants.siblingsOf(seat) >= mostPerNode)
      return Optional.of("max_replicas_per_node is " + mostPerNode);
    return tenants.withHostPorts().stream()
        .filter(other -> !NodeAllocations.Seat.of(other).equals(seat) && keepsItsPorts(other, task))
        .flatMap(
            other ->
                sharedPort(other, task)
                    .map(
                        port ->
                            "host port "
                                + PublishedPorts.address(port)
                                + " is held by "
                                + other.getService())
                    .stream())
        .findFirst()
        .or(() -> shortfall(node, tenants.reservedBeside(seat), task));
  }

  /**
   * A task that must be gone before this task can start on the node.
   */
  Optional<Rival> rival(String nodeId, TaskRecord task) {
    if (undemanding(task) || ample(nodeId, task)) return Optional.empty();
    List<TaskRecord> others =
        Stream.concat(runningOn(nodeId).stream(), taken.getOrDefault(nodeId, List.of()).stream())
            .toList();
    for (TaskRecord other : others) {
      Optional<Port> port = sharedPort(other, task);
      if (port.isPresent())
        return Optional.of(new Rival(other, "host port " + PublishedPorts.address(port.get())));
    }
    List<TaskRecord> siblings =
        others.stream().filter(other -> other.getService().equals(task.getService())).toList();
    if (mostPerNode > 0 && siblings.size() >= mostPerNode)
      return firstToGo(siblings, "the node's last place under max_replicas_per_node");
    Resources reserved =
        Resources.newBuilder()
            .setNanoCpus(
                others.stream().mapToLong(other -> other.getReservations().getNanoCpus()).sum())
            .setMemoryBytes(
                others.stream().mapToLong(other -> other.getReservations().getMemoryBytes()).sum())
            .build();
    return view.node(nodeId)
        .flatMap(node -> shortfall(node, reserved, task))
        .flatMap(lack -> firstToGo(others, "room: the node is " + lack));
  }

  /**
   * Whether the task has no reservations, host ports or per-node limit, and so cannot conflict.
   */
  boolean undemanding(TaskRecord task) {
    return mostPerNode == 0
        && task.getHostPortsCount() == 0
        && task.getReservations().getSerializedSize() == 0;
  }

  /** Notes that the task has just been told to run. */
  void take(TaskRecord task) {
    taken.computeIfAbsent(task.getNodeId(), first -> new ArrayList<>()).add(task);
  }

  /**
   * Whether the task needs only CPU and memory, and the node has enough for all its tasks.
   */
  private boolean ample(String nodeId, TaskRecord task) {
    return mostPerNode == 0
        && task.getHostPortsCount() == 0
        && view.node(nodeId)
            .flatMap(node -> shortfall(node, census.of(nodeId).reservedAtMost(), task))
            .isEmpty();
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

  private Optional<Rival> firstToGo(List<TaskRecord> tasks, String over) {
    return tasks.stream()
        .max(comparing(TaskRecord::getDesired).thenComparing(task -> census.superseded(task)))
        .map(task -> new Rival(task, over));
  }

  private static Optional<String> shortfall(NodeView node, Resources reserved, TaskRecord task) {
    Resources capacity = node.facts().getCapacity();
    Resources wanted = task.getReservations();
    long memory = reserved.getMemoryBytes() + wanted.getMemoryBytes() - capacity.getMemoryBytes();
    if (wanted.getMemoryBytes() > 0 && memory > 0)
      return Optional.of(ResourceFormat.bytes(memory) + " short");
    long cpus = reserved.getNanoCpus() + wanted.getNanoCpus() - capacity.getNanoCpus();
    return wanted.getNanoCpus() > 0 && cpus > 0
        ? Optional.of(ResourceFormat.cpus(cpus) + " short")
        : Optional.empty();
  }

  /**
   * Another service's outdated task is expected to leave, so that two services can swap ports.
   */
  private boolean keepsItsPorts(TaskRecord other, TaskRecord task) {
    return other.getService().equals(task.getService())
        || view.service(other.getService())
            .filter(
                owner -> !owner.removed() && owner.current().getTemplate() == other.getTemplate())
            .isPresent();
  }

  private static Optional<Port> sharedPort(TaskRecord one, TaskRecord other) {
    return one.getHostPortsList().stream()
        .filter(
            port ->
                other.getHostPortsList().stream()
                    .anyMatch(twin -> PublishedPorts.overlap(port, twin)))
        .findFirst();
  }
}
