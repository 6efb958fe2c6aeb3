package dev.muster.model.view;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Values that have been worked out for each record of a kind, kept until what they rest on changes.
 */
public final class DerivedCache {
  private final Map<String, Map<Object, Object>> byName = new HashMap<>();
  private final Predicate<String> known;

  /** Nothing is kept under a name that is not known, since no change would ever drop it. */
  DerivedCache(Predicate<String> known) {
    this.known = known;
  }

  /**
   * The answer that is kept, or else a new one.
   *
   * @param work gives an immutable value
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
   * Something that can be asked about a record. Equal questions have the same answer.
   *
   * @param <T> the answer
   */
  public interface Question<T> {}
}
