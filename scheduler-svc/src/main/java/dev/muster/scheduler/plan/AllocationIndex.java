package dev.muster.scheduler.plan;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.RecordKind;
import dev.muster.scheduler.plan.AllocationCache.SuccessorPlacements;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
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

  /** Ranks nodes by load for one service: by that service's slots first, then by all slots. */
  private static final class NodeLoadRanking {
    private record NodeOrder(List<String> nodeIds, Map<String, Integer> positions) {}

    private record NodeOrderKey() implements DerivedCache.CacheKey<NodeOrder> {}

    private final String service;
    private final AllocationCache cache;
    private final List<String> nodeIds;
    private final Map<String, Integer> positions;
    private final long[] loads;

    NodeLoadRanking(ClusterView view, String service, AllocationCache cache) {
      this.service = service;
      this.cache = cache;
      NodeOrder order = view.cachedForKind(RecordKind.NODE, new NodeOrderKey(), () -> byName(view));
      nodeIds = order.nodeIds();
      positions = order.positions();
      loads = cache.allocationsOf(nodeIds).stream().mapToLong(NodeAllocations::claims).toArray();
      cache.nodesOf(service).stream().filter(positions::containsKey).forEach(this::update);
    }

    String service() {
      return service;
    }

    /** Updates the node's load after its allocations have changed. */
    void update(String nodeId) {
      loads[requireNonNull(positions.get(nodeId))] = load(nodeId);
    }

    /** The id of the least loaded node that passes the test. Ties go to the first by name. */
    Optional<String> leastLoaded(Predicate<String> fits) {
      int best = -1;
      for (int i = 0; i < loads.length; i++) {
        if ((best < 0 || loads[i] < loads[best]) && fits.test(nodeIds.get(i))) best = i;
      }
      return best < 0 ? Optional.empty() : Optional.of(nodeIds.get(best));
    }

    private long load(String nodeId) {
      NodeAllocations allocations = cache.of(nodeId);
      return ((long) allocations.claimsOf(service) << Integer.SIZE) + allocations.claims();
    }

    private static NodeOrder byName(ClusterView view) {
      List<String> ids =
          view.all(RecordKind.NODE).stream()
              .sorted(comparing(NodeRecord::getName))
              .map(NodeRecord::getId)
              .toList();
      return new NodeOrder(
          ids,
          IntStream.range(0, ids.size()).boxed().collect(toMap(ids::get, position -> position)));
    }
  }
}
