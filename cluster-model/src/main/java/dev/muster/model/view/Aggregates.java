package dev.muster.model.view;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** A view's aggregates, each with the services that have changed since it was last read. */
final class Aggregates {
  // An aggregate that is no longer read is dropped, or its stale set would grow for ever.
  private static final int MAX_STALE_SERVICES = 10_000;

  private record Tracked(Aggregate aggregate, Set<String> stale) {}

  private final Map<Class<?>, Tracked> byKind = new HashMap<>();

  <T extends Aggregate> T current(
      ClusterView view, Class<T> kind, Function<ClusterView, T> factory) {
    Tracked tracked =
        byKind.computeIfAbsent(
            kind,
            first -> new Tracked(factory.apply(view), new HashSet<>(view.servicesWithTasks())));
    tracked.stale().forEach(tracked.aggregate()::recount);
    byKind.put(kind, new Tracked(tracked.aggregate(), new HashSet<>()));
    return kind.cast(tracked.aggregate());
  }

  void markStale(String service) {
    byKind
        .values()
        .removeIf(
            tracked -> tracked.stale().add(service) && tracked.stale().size() > MAX_STALE_SERVICES);
  }

  void dropAll() {
    byKind.clear();
  }
}
