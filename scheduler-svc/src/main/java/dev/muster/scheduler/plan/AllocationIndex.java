package dev.muster.scheduler.plan;

import dev.muster.model.view.ClusterView;
import dev.muster.store.v1.TaskRecord;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Every node's allocations during one decision, including that decision's own placements. Using a new index on the same view invalidates this one.
 */
final class AllocationIndex {
  private final ClusterView view;
  private final Map<String, SuccessorPlacements> successors = new HashMap<>();
  private @Nullable AllocationCache occupancy;
  private @Nullable NodeLoadRanking loads;

  AllocationIndex(ClusterView view) {
    this.view = view;
  }

  /**
   * The node's allocations, which the caller must not modify.
   */
  NodeAllocations of(String nodeId) {
    return occupancy().of(nodeId);
  }

  void add(String nodeId, TaskRecord task) {
    occupancy().supposeSeated(nodeId, task);
    if (loads != null) loads.weigh(nodeId);
  }

  void remove(String nodeId, TaskRecord task) {
    occupancy().supposeUnseated(nodeId, task);
    if (loads != null) loads.weigh(nodeId);
  }

  /**
   * See {@link NodeLoadRanking#least}.
   */
  Optional<String> emptiest(String service, Predicate<String> suits) {
    if (loads == null || !loads.service().equals(service))
      loads = new NodeLoadRanking(view, service, occupancy());
    return loads.least(suits);
  }

  /**
   * See {@link SuccessorPlacements#supersede}.
   */
  boolean superseded(TaskRecord task) {
    return successors
        .computeIfAbsent(task.getService(), service -> new SuccessorPlacements(view, service))
        .supersede(task);
  }

  /**
   * Loaded lazily, because most decisions place nothing.
   */
  private AllocationCache occupancy() {
    if (occupancy == null) occupancy = AllocationCache.current(view);
    return occupancy;
  }
}
