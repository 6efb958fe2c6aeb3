package dev.muster.model.view;

import dev.muster.store.v1.Key;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * What has changed in a view: a hint on where to look.
 *
 * @param records the keys that were written or deleted
 * @param services those with a change to their records, their tasks or their tasks' statuses
 * @param nodes those with a change to their record or status, or to the record of one of their
 *     tasks
 * @param refitted those of the nodes that may now fit other services than before
 */
public record ChangeSet(
    Set<Key> records, Set<String> services, Set<String> nodes, Set<String> refitted) {
  static ChangeSet nothing() {
    return new ChangeSet(
        new LinkedHashSet<>(), new LinkedHashSet<>(), new LinkedHashSet<>(), new LinkedHashSet<>());
  }

  public boolean isEmpty() {
    return records.isEmpty() && services.isEmpty() && nodes.isEmpty();
  }

  public List<String> names(RecordKind<?> kind) {
    return records.stream().filter(kind::covers).map(Key::getName).toList();
  }
}
