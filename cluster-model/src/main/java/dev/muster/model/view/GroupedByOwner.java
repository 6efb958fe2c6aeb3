package dev.muster.model.view;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Groups named values by owner, such as tasks by node. Each group is sorted by name. */
final class GroupedByOwner<V> {
  private final Map<String, Map<String, V>> byOwner = new HashMap<>();

  Map<String, V> of(String owner) {
    return Collections.unmodifiableMap(byOwner.getOrDefault(owner, Map.of()));
  }

  Set<String> owners() {
    return new TreeSet<>(byOwner.keySet());
  }

  void put(String owner, String name, V value) {
    byOwner.computeIfAbsent(owner, first -> new TreeMap<>()).put(name, value);
  }

  void remove(String owner, String name) {
    byOwner.computeIfPresent(
        owner, (same, owned) -> owned.remove(name) != null && owned.isEmpty() ? null : owned);
  }
}
