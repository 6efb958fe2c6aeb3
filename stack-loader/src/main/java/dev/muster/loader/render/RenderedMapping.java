package dev.muster.loader.render;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A mutable mapping in the rendered output. Its values are strings, numbers, booleans, nulls, lists
 * and nested mappings.
 */
record RenderedMapping(Map<String, @Nullable Object> fields) {
  RenderedMapping() {
    this(new TreeMap<>());
  }

  RenderedMapping with(String key, @Nullable Object value) {
    fields.put(key, value);
    return this;
  }

  /** Sets the key unless the text is empty. */
  RenderedMapping withText(String key, String text) {
    return text.isEmpty() ? this : with(key, text);
  }

  RenderedMapping withDefault(String key, @Nullable Object value) {
    return has(key) ? this : with(key, value);
  }

  boolean has(String key) {
    return fields.containsKey(key);
  }

  /** Returns the value as a string, or "" if the key is absent. */
  String text(String key) {
    return Objects.toString(fields.get(key), "");
  }

  Optional<RenderedMapping> find(String key) {
    return fields.get(key) instanceof RenderedMapping mapping
        ? Optional.of(mapping)
        : Optional.empty();
  }

  RenderedMapping getOrCreate(String key) {
    RenderedMapping mapping = find(key).orElseGet(RenderedMapping::new);
    fields.put(key, mapping);
    return mapping;
  }

  <T> List<T> list(String key, Class<T> type) {
    if (!(fields.get(key) instanceof List<?> items)) return List.of();
    return items.stream().filter(type::isInstance).map(type::cast).toList();
  }
}
