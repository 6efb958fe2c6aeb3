package dev.muster.scheduler.plan;

import dev.muster.model.view.Aggregate;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Every node's tenants. It lasts between decisions, so that none has to count the cluster. */
final class AllocationCache implements Aggregate {
  private static final NodeAllocations NOBODY = new NodeAllocations();

  private record Stay(String nodeId, TaskRecord task) {}

  private final ClusterView view;
  private final Map<String, NodeAllocations> byNode = new HashMap<>();
  private final Map<String, List<Stay>> byService = new HashMap<>();
  private final Set<String> supposed = new HashSet<>();

  private List<String> listed = List.of();
  private List<NodeAllocations> ofListed = List.of();

  private AllocationCache(ClusterView view) {
    this.view = view;
  }

  /** As the view has it, without what an earlier decision supposed. */
  static AllocationCache current(ClusterView view) {
    AllocationCache occupancy = view.tally(AllocationCache.class, AllocationCache::new);
    List.copyOf(occupancy.supposed).forEach(occupancy::recount);
    return occupancy;
  }

  NodeAllocations of(String nodeId) {
    return byNode.getOrDefault(nodeId, NOBODY);
  }

  /** In the same order. It is quick for the list that it was given last. */
  List<NodeAllocations> tenantsOf(List<String> nodeIds) {
    if (!nodeIds.equals(listed)) {
      byNode.values().removeIf(NodeAllocations::vacant);
      ofListed =
          nodeIds.stream()
              .map(id -> byNode.computeIfAbsent(id, first -> new NodeAllocations()))
              .toList();
    }
    listed = nodeIds;
    return ofListed;
  }

  /** Where the service has tasks. */
  List<String> nodesOf(String service) {
    return byService.getOrDefault(service, List.of()).stream().map(Stay::nodeId).toList();
  }

  void supposeSeated(String nodeId, TaskRecord task) {
    supposed.add(task.getService());
    lodge(nodeId, task).seat(task);
  }

  void supposeUnseated(String nodeId, TaskRecord task) {
    supposed.add(task.getService());
    of(nodeId).unseat(task);
  }

  @Override
  public void recount(String service) {
    supposed.remove(service);
    for (Stay stay : byService.getOrDefault(service, List.of()))
      of(stay.nodeId()).evict(stay.task());
    byService.remove(service);
    List<TaskRecord> seated = new ArrayList<>();
    for (TaskView task : view.tasksOf(service)) {
      if (!task.placed() || task.finished()) continue;
      NodeAllocations tenants = lodge(task.nodeId(), task.record());
      if (!task.wanted()) continue;
      tenants.seat(task.record());
      seated.add(task.record());
    }
    // A rollout may need the room of one slot's old task for another slot's new one.
    seated.stream()
        .filter(new SuccessorPlacements(view, service)::supersede)
        .forEach(task -> of(task.getNodeId()).unseat(task));
  }

  private NodeAllocations lodge(String nodeId, TaskRecord task) {
    byService
        .computeIfAbsent(task.getService(), first -> new ArrayList<>())
        .add(new Stay(nodeId, task));
    NodeAllocations tenants = byNode.computeIfAbsent(nodeId, first -> new NodeAllocations());
    tenants.lodge(task);
    return tenants;
  }
}
