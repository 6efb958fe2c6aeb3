package dev.muster.model.view;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Caches values computed from a record, by its name. The view drops them when their inputs change.
 */
public final class DerivedCache {
  private final Map<String, Map<Object, Object>> byName = new HashMap<>();
  private final Predicate<String> known;

  /**
   * Nothing is cached under an unknown name, since no change would ever invalidate it.
   */
  DerivedCache(Predicate<String> known) {
    this.known = known;
  }

  /**
   * Returns the cached value, computing it if absent.
   *
   * @param work must return an immutable value
   */
  public <T> T get(String name, Question<T> key, Supplier<T> work) {
    @SuppressWarnings("unchecked") // It was put under a question of this type.
    T kept = (T) byName.getOrDefault(name, Map.of()).get(key);
    if (kept != null) return kept;
    T value = work.get();
    if (known.test(name)) byName.computeIfAbsent(name, first -> new HashMap<>()).put(key, value);
    return value;
  }

  void drop(String name) {
    byName.remove(name);
  }

  void dropAll() {
    byName.clear();
  }

  /**
   * Identifies one computed value of a record. Equal keys have the same value.
   *
   * @param <T> the type of the value
   */
  public interface Question<T> {}
}
