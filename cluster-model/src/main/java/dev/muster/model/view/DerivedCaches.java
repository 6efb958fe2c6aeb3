package dev.muster.model.view;

import dev.muster.store.v1.Key;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A view's caches and aggregates, and the rules for which change invalidates which of them. */
final class DerivedCaches {
  // An aggregate that is no longer read is dropped, or its stale set would grow for ever.
  private static final int MAX_STALE_SERVICES = 10_000;

  /** An aggregate, with the services that have changed since it was last read. */
  private record Tracked(IncrementalTotal aggregate, Set<String> stale) {}

  final DerivedCache specCache;
  final DerivedCache taskCache;
  final DerivedCache networkCache;
  private final Map<Class<?>, Tracked> aggregates = new HashMap<>();
  private final ClusterView view;

  DerivedCaches(ClusterView view) {
    this.view = view;
    specCache = newCacheFor(RecordKind.SERVICE);
    taskCache = newCacheFor(RecordKind.SERVICE);
    networkCache = newCacheFor(RecordKind.NETWORK);
  }

  <T extends IncrementalTotal> T aggregate(Class<T> kind, Function<ClusterView, T> factory) {
    Tracked tracked = aggregates.get(kind);
    if (tracked == null)
      tracked = new Tracked(factory.apply(view), new HashSet<>(view.servicesWithTasks()));
    tracked.stale().forEach(tracked.aggregate()::recount);
    aggregates.put(kind, new Tracked(tracked.aggregate(), new HashSet<>()));
    return kind.cast(tracked.aggregate());
  }

  /** Invalidates what depends on a record that was written or deleted. */
  void onRecordReplaced(@Nullable VersionedRecord old, @Nullable VersionedRecord stored) {
    if (old != null) invalidate(old);
    if (stored != null) invalidate(stored);
    if (!nodeNameAndFacts(old).equals(nodeNameAndFacts(stored))) specCache.invalidateAll();
  }

  private static List<Object> nodeNameAndFacts(@Nullable VersionedRecord stored) {
    if (stored == null || !stored.entry().hasNode()) return List.of();
    NodeRecord node = stored.entry().getNode();
    return List.of(node.getName(), node.getFacts());
  }

  private void invalidate(VersionedRecord stored) {
    Key key = stored.key();
    if (RecordKind.TASK.matches(key)) {
      TaskRecord task = stored.entry().getTask();
      taskCache.invalidate(task.getService());
      markStale(task.getService());
    } else if (RecordKind.SERVICE.matches(key)) {
      markStale(key.getName());
      specCache.invalidate(key.getName());
      taskCache.invalidate(key.getName());
    } else if (RecordKind.NETWORK.matches(key)) {
      networkCache.invalidate(key.getName());
      stored.entry().getNetwork().getServicesList().forEach(taskCache::invalidate);
    } else if (RecordKind.NODE.matches(key)) {
      view.tasksOn(key.getName()).forEach(task -> taskCache.invalidate(task.service()));
      view.networksOn(key.getName()).forEach(networkCache::invalidate);
    }
  }

  void onTaskReported(TaskView task) {
    taskCache.invalidate(task.service());
    if (task.finished()) markStale(task.service());
  }

  void onReportsDropped() {
    taskCache.invalidateAll();
    aggregates.clear();
  }

  private DerivedCache newCacheFor(RecordKind<?> kind) {
    return new DerivedCache(name -> view.find(kind, name).isPresent());
  }

  private void markStale(String service) {
    aggregates
        .values()
        .removeIf(each -> each.stale().add(service) && each.stale().size() > MAX_STALE_SERVICES);
  }
}
