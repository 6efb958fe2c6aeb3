package dev.muster.model.view;

import dev.muster.store.v1.Key;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A view's caches and aggregates, and the rules for which change invalidates which of them.
 */
final class DerivedCaches {
  final DerivedCache ofSpecs;
  final DerivedCache ofTasks;
  final DerivedCache ofNetworks;
  final Aggregates tallies = new Aggregates();
  private final ClusterView view;

  DerivedCaches(ClusterView view) {
    this.view = view;
    ofSpecs = per(RecordKind.SERVICE);
    ofTasks = per(RecordKind.SERVICE);
    ofNetworks = per(RecordKind.NETWORK);
  }

  /**
   * Invalidates what depends on a record that was written or deleted.
   */
  void replacing(@Nullable VersionedRecord old, @Nullable VersionedRecord stored) {
    if (old != null) changed(old);
    if (stored != null) changed(stored);
    if (!introduction(old).equals(introduction(stored))) ofSpecs.dropAll();
  }

  private static List<Object> introduction(@Nullable VersionedRecord stored) {
    if (stored == null || !stored.entry().hasNode()) return List.of();
    NodeRecord node = stored.entry().getNode();
    return List.of(node.getName(), node.getFacts());
  }

  private void changed(VersionedRecord stored) {
    Key key = stored.key();
    if (RecordKind.TASK.covers(key)) {
      TaskRecord task = stored.entry().getTask();
      ofTasks.drop(task.getService());
      tallies.changed(task.getService());
    } else if (RecordKind.SERVICE.covers(key)) {
      tallies.changed(key.getName());
      ofSpecs.drop(key.getName());
      ofTasks.drop(key.getName());
    } else if (RecordKind.NETWORK.covers(key)) {
      ofNetworks.drop(key.getName());
      stored.entry().getNetwork().getServicesList().forEach(ofTasks::drop);
    } else if (RecordKind.NODE.covers(key)) {
      view.tasksOn(key.getName()).forEach(task -> ofTasks.drop(task.record().getService()));
      view.networksOn(key.getName()).forEach(ofNetworks::drop);
    }
  }

  void reported(TaskView task) {
    ofTasks.drop(task.record().getService());
    if (task.finished()) tallies.changed(task.record().getService());
  }

  void reportsDropped() {
    ofTasks.dropAll();
    tallies.dropAll();
  }

  private DerivedCache per(RecordKind<?> kind) {
    return new DerivedCache(name -> view.find(kind, name).isPresent());
  }
}
