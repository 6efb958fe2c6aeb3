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

/**
 * Keeps every node's allocations between decisions, so that no decision recounts the cluster.
 */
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

  /**
   * The view's cache, with the tentative changes of earlier decisions undone.
   */
  static AllocationCache current(ClusterView view) {
    AllocationCache occupancy = view.tally(AllocationCache.class, AllocationCache::new);
    List.copyOf(occupancy.supposed).forEach(occupancy::recount);
    return occupancy;
  }

  NodeAllocations of(String nodeId) {
    return byNode.getOrDefault(nodeId, NOBODY);
  }

  /**
   * The nodes' allocations, in the given order. Fast if the list is the same as last time.
   */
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

  /**
   * The ids of the nodes where the service has tasks.
   */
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
    // Free an old task's claim once its successor is placed elsewhere, since the rollout may need
    // that capacity for another slot's new task.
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
