package dev.muster.model.view;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Caches values computed from a record, until the view sees their inputs change. */
public final class DerivedCache {
  private final Map<String, Map<Object, Object>> byName = new HashMap<>();
  private final Predicate<String> known;

  /** Nothing is cached under an unknown name, since no change would ever invalidate it. */
  DerivedCache(Predicate<String> known) {
    this.known = known;
  }

  /**
   * Returns the cached value, computing it if absent.
   *
   * @param compute must return an immutable value
   */
  public <T> T get(String name, CacheKey<T> key, Supplier<T> compute) {
    @SuppressWarnings("unchecked") // It was put under a key of this type.
    T cached = (T) byName.getOrDefault(name, Map.of()).get(key);
    if (cached != null) return cached;
    T value = compute.get();
    if (known.test(name)) byName.computeIfAbsent(name, first -> new HashMap<>()).put(key, value);
    return value;
  }

  void invalidate(String name) {
    byName.remove(name);
  }

  void invalidateAll() {
    byName.clear();
  }

  /**
   * Identifies one computed value of a record. Equal keys have the same value.
   *
   * @param <T> the type of the value
   */
  public interface CacheKey<T> {}
}
