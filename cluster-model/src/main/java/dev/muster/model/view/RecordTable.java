package dev.muster.model.view;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A view's records of one kind, with constant-time lookup and listing in name order. */
final class RecordTable {
  private final Map<String, VersionedRecord> byName = new HashMap<>();
  private final SortedMap<String, VersionedRecord> inOrder = new TreeMap<>();
  private final DerivedCache cache = new DerivedCache(name -> true);
  private @Nullable List<?> values;

  @Nullable VersionedRecord get(String name) {
    return byName.get(name);
  }

  Collection<VersionedRecord> stored() {
    return inOrder.values();
  }

  @SuppressWarnings("unchecked") // A table is only ever asked with its own kind.
  <T> List<T> values(RecordKind<T> kind) {
    if (values == null)
      values = stored().stream().map(VersionedRecord::entry).map(kind.unwrap()).toList();
    return (List<T>) values;
  }

  DerivedCache cache() {
    return cache;
  }

  /** Stores a record, or deletes it if given null. Returns the previous record. */
  @Nullable VersionedRecord replace(String name, @Nullable VersionedRecord stored) {
    values = null;
    cache.invalidateAll();
    if (stored == null) {
      inOrder.remove(name);
      return byName.remove(name);
    }
    inOrder.put(name, stored);
    return byName.put(name, stored);
  }
}
