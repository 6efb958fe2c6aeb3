package dev.muster.model.view;

import dev.muster.store.v1.Key;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * What has changed in a view. Readers use it only as a hint on what to check again.
 *
 * @param records the keys that were written or deleted
 * @param services the services whose records, tasks or task statuses changed
 * @param nodes the nodes whose record, status or task records changed
 * @param eligibilityChanged the nodes whose eligibility for tasks may have changed
 * @param inventoryChanged the nodes whose volumes or foreign networks changed
 */
public record ViewChanges(
    Set<Key> records,
    Set<String> services,
    Set<String> nodes,
    Set<String> eligibilityChanged,
    Set<String> inventoryChanged) {
  static ViewChanges empty() {
    return new ViewChanges(
        new LinkedHashSet<>(),
        new LinkedHashSet<>(),
        new LinkedHashSet<>(),
        new LinkedHashSet<>(),
        new LinkedHashSet<>());
  }

  public boolean isEmpty() {
    return records.isEmpty() && services.isEmpty() && nodes.isEmpty();
  }

  public List<String> names(RecordKind<?> kind) {
    return records.stream().filter(kind::matches).map(Key::getName).toList();
  }
}
