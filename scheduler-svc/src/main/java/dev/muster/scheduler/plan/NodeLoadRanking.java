package dev.muster.scheduler.plan;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.NodeRecord;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Ranks nodes by load for one service: by that service's slots first, then by all slots. */
final class NodeLoadRanking {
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
        ids, IntStream.range(0, ids.size()).boxed().collect(toMap(ids::get, position -> position)));
  }
}
