package dev.muster.scheduler.plan;

import static java.util.stream.Collectors.groupingBy;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.IncrementalTotal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps every node's allocations between decisions, so that no decision recounts the cluster. */
final class AllocationCache implements IncrementalTotal {
  private static final NodeAllocations EMPTY = new NodeAllocations();

  private record PlacedTask(String nodeId, TaskRecord task) {}

  private final ClusterView view;
  private final Map<String, NodeAllocations> byNode = new HashMap<>();
  private final Map<String, List<PlacedTask>> byService = new HashMap<>();
  private final Set<String> tentativeServices = new HashSet<>();

  private List<String> lastNodeIds = List.of();
  private List<NodeAllocations> lastAllocations = List.of();

  private AllocationCache(ClusterView view) {
    this.view = view;
  }

  /** The view's cache, with the tentative changes of earlier decisions undone. */
  static AllocationCache current(ClusterView view) {
    AllocationCache cache = view.aggregate(AllocationCache.class, AllocationCache::new);
    List.copyOf(cache.tentativeServices).forEach(cache::recount);
    return cache;
  }

  NodeAllocations of(String nodeId) {
    return byNode.getOrDefault(nodeId, EMPTY);
  }

  /** The nodes' allocations, in the given order. Fast if the list is the same as last time. */
  List<NodeAllocations> allocationsOf(List<String> nodeIds) {
    if (!nodeIds.equals(lastNodeIds)) {
      byNode.values().removeIf(NodeAllocations::isEmpty);
      lastAllocations =
          nodeIds.stream()
              .map(id -> byNode.computeIfAbsent(id, first -> new NodeAllocations()))
              .toList();
    }
    lastNodeIds = nodeIds;
    return lastAllocations;
  }

  /** The ids of the nodes where the service has tasks. */
  List<String> nodesOf(String service) {
    return byService.getOrDefault(service, List.of()).stream().map(PlacedTask::nodeId).toList();
  }

  void addTentatively(String nodeId, TaskRecord task) {
    tentativeServices.add(task.getService());
    add(nodeId, task).claim(task);
  }

  void releaseTentatively(String nodeId, TaskRecord task) {
    tentativeServices.add(task.getService());
    of(nodeId).releaseClaim(task);
  }

  @Override
  public void recount(String service) {
    tentativeServices.remove(service);
    for (PlacedTask placed : byService.getOrDefault(service, List.of()))
      of(placed.nodeId()).remove(placed.task());
    byService.remove(service);
    List<TaskRecord> claimed = new ArrayList<>();
    for (TaskView task : view.tasksOf(service)) {
      if (!task.occupiesNode()) continue;
      NodeAllocations allocations = add(task.nodeId(), task.record());
      if (!task.wanted()) continue;
      allocations.claim(task.record());
      claimed.add(task.record());
    }
    // Free an old task's claim once its successor is placed elsewhere, since the rollout may need
    // that capacity for another slot's new task.
    claimed.stream()
        .filter(new SuccessorPlacements(view, service)::isSuperseded)
        .forEach(task -> of(task.getNodeId()).releaseClaim(task));
  }

  private NodeAllocations add(String nodeId, TaskRecord task) {
    byService
        .computeIfAbsent(task.getService(), first -> new ArrayList<>())
        .add(new PlacedTask(nodeId, task));
    NodeAllocations allocations = byNode.computeIfAbsent(nodeId, first -> new NodeAllocations());
    allocations.add(task);
    return allocations;
  }

  /** Looks up where the up-to-date tasks of one service's slots have been placed. */
  static final class SuccessorPlacements {
    private final ClusterView view;
    private final Optional<ServiceView> service;
    private @Nullable Map<Integer, List<TaskView>> bySlot;

    SuccessorPlacements(ClusterView view, String service) {
      this.view = view;
      this.service = view.service(service);
    }

    /** Whether the task is outdated, and its slot's next task is placed on another node. */
    boolean isSuperseded(TaskRecord task) {
      if (task.hasRun() || service.isEmpty() || service.get().upToDate(new TaskView(task, null)))
        return false;
      if (bySlot == null)
        bySlot =
            view.replicasOf(task.getService()).stream()
                .filter(next -> next.wanted() && next.placed() && service.get().upToDate(next))
                .collect(groupingBy(TaskView::slot));
      return bySlot.getOrDefault(task.getSlot(), List.of()).stream()
          .anyMatch(next -> !next.nodeId().equals(task.getNodeId()));
    }
  }
}
