package dev.muster.model.view;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * A view's aggregates, each with the services that have changed since it was last read.
 */
final class Aggregates {
  // An aggregate that is no longer read is dropped, or its stale set would grow for ever.
  private static final int MOST_STALE = 10_000;

  private record Kept(Aggregate tally, Set<String> stale) {}

  private final Map<Class<?>, Kept> byKind = new HashMap<>();

  <T extends Aggregate> T current(ClusterView view, Class<T> kind, Function<ClusterView, T> empty) {
    Kept kept =
        byKind.computeIfAbsent(
            kind, first -> new Kept(empty.apply(view), new HashSet<>(view.servicesWithTasks())));
    kept.stale().forEach(kept.tally()::recount);
    byKind.put(kind, new Kept(kept.tally(), new HashSet<>()));
    return kind.cast(kept.tally());
  }

  void changed(String service) {
    byKind.values().removeIf(kept -> kept.stale().add(service) && kept.stale().size() > MOST_STALE);
  }

  void dropAll() {
    byKind.clear();
  }
}
