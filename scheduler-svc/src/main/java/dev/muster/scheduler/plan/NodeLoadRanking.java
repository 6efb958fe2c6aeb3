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

/**
 * Ranks nodes by load for one service: by that service's slots first, then by all slots.
 */
final class NodeLoadRanking {
  private record Order(List<String> nodeIds, Map<String, Integer> places) {}

  private record ByName() implements DerivedCache.Question<Order> {}

  private final String service;
  private final AllocationCache occupancy;
  private final List<String> nodeIds;
  private final Map<String, Integer> places;
  private final long[] loads;

  NodeLoadRanking(ClusterView view, String service, AllocationCache occupancy) {
    this.service = service;
    this.occupancy = occupancy;
    Order order = view.ofAll(RecordKind.NODE, new ByName(), () -> byName(view));
    nodeIds = order.nodeIds();
    places = order.places();
    loads = occupancy.tenantsOf(nodeIds).stream().mapToLong(NodeAllocations::seats).toArray();
    occupancy.nodesOf(service).stream().filter(places::containsKey).forEach(this::weigh);
  }

  String service() {
    return service;
  }

  /**
   * Updates the node's load after its allocations have changed.
   */
  void weigh(String nodeId) {
    loads[requireNonNull(places.get(nodeId))] = load(nodeId);
  }

  /**
   * The id of the least loaded node that passes the test. Ties go to the first by name.
   */
  Optional<String> least(Predicate<String> suits) {
    int best = -1;
    for (int i = 0; i < loads.length; i++) {
      if ((best < 0 || loads[i] < loads[best]) && suits.test(nodeIds.get(i))) best = i;
    }
    return best < 0 ? Optional.empty() : Optional.of(nodeIds.get(best));
  }

  private long load(String nodeId) {
    NodeAllocations there = occupancy.of(nodeId);
    return ((long) there.seatsOf(service) << Integer.SIZE) + there.seats();
  }

  private static Order byName(ClusterView view) {
    List<String> ids =
        view.all(RecordKind.NODE).stream()
            .sorted(comparing(NodeRecord::getName))
            .map(NodeRecord::getId)
            .toList();
    return new Order(
        ids, IntStream.range(0, ids.size()).boxed().collect(toMap(ids::get, place -> place)));
  }
}
