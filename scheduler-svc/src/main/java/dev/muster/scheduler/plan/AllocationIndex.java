package dev.muster.scheduler.plan;

import dev.muster.model.view.ClusterView;
import dev.muster.store.v1.TaskRecord;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Every node's allocations during one decision, including that decision's own placements. Using a
 * new index on the same view invalidates this one.
 */
final class AllocationIndex {
  private final ClusterView view;
  private final Map<String, SuccessorPlacements> successors = new HashMap<>();
  private @Nullable AllocationCache cache;
  private @Nullable NodeLoadRanking ranking;

  AllocationIndex(ClusterView view) {
    this.view = view;
  }

  /** The node's allocations, which the caller must not modify. */
  NodeAllocations of(String nodeId) {
    return cache().of(nodeId);
  }

  void add(String nodeId, TaskRecord task) {
    cache().addTentatively(nodeId, task);
    if (ranking != null) ranking.update(nodeId);
  }

  void remove(String nodeId, TaskRecord task) {
    cache().releaseTentatively(nodeId, task);
    if (ranking != null) ranking.update(nodeId);
  }

  /** See {@link NodeLoadRanking#leastLoaded}. */
  Optional<String> leastLoaded(String service, Predicate<String> fits) {
    if (ranking == null || !ranking.service().equals(service))
      ranking = new NodeLoadRanking(view, service, cache());
    return ranking.leastLoaded(fits);
  }

  /** See {@link SuccessorPlacements#isSuperseded}. */
  boolean isSuperseded(TaskRecord task) {
    return successors
        .computeIfAbsent(task.getService(), service -> new SuccessorPlacements(view, service))
        .isSuperseded(task);
  }

  /** Loaded lazily, because most decisions place nothing. */
  private AllocationCache cache() {
    if (cache == null) cache = AllocationCache.current(view);
    return cache;
  }
}
