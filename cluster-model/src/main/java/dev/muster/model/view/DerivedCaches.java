package dev.muster.model.view;

import dev.muster.store.v1.Key;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A view's caches and aggregates, and the rules for which change invalidates which of them. */
final class DerivedCaches {
  final DerivedCache specCache;
  final DerivedCache taskCache;
  final DerivedCache networkCache;
  final Aggregates aggregates = new Aggregates();
  private final ClusterView view;

  DerivedCaches(ClusterView view) {
    this.view = view;
    specCache = newCacheFor(RecordKind.SERVICE);
    taskCache = newCacheFor(RecordKind.SERVICE);
    networkCache = newCacheFor(RecordKind.NETWORK);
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
      aggregates.markStale(task.getService());
    } else if (RecordKind.SERVICE.matches(key)) {
      aggregates.markStale(key.getName());
      specCache.invalidate(key.getName());
      taskCache.invalidate(key.getName());
    } else if (RecordKind.NETWORK.matches(key)) {
      networkCache.invalidate(key.getName());
      stored.entry().getNetwork().getServicesList().forEach(taskCache::invalidate);
    } else if (RecordKind.NODE.matches(key)) {
      view.tasksOn(key.getName()).forEach(task -> taskCache.invalidate(task.record().getService()));
      view.networksOn(key.getName()).forEach(networkCache::invalidate);
    }
  }

  void onTaskReported(TaskView task) {
    taskCache.invalidate(task.record().getService());
    if (task.finished()) aggregates.markStale(task.record().getService());
  }

  void onReportsDropped() {
    taskCache.invalidateAll();
    aggregates.dropAll();
  }

  private DerivedCache newCacheFor(RecordKind<?> kind) {
    return new DerivedCache(name -> view.find(kind, name).isPresent());
  }
}
