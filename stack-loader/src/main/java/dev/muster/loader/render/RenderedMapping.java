package dev.muster.loader.render;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A mapping of the output. It holds text, numbers, booleans, nulls, lists and further sections. */
record RenderedMapping(Map<String, @Nullable Object> fields) {
  RenderedMapping() {
    this(new TreeMap<>());
  }

  RenderedMapping with(String key, @Nullable Object value) {
    fields.put(key, value);
    return this;
  }

  /** Leaves out empty text. */
  RenderedMapping withText(String key, String text) {
    return text.isEmpty() ? this : with(key, text);
  }

  RenderedMapping withDefault(String key, @Nullable Object value) {
    return has(key) ? this : with(key, value);
  }

  boolean has(String key) {
    return fields.containsKey(key);
  }

  /** Empty if there is none. */
  String text(String key) {
    return Objects.toString(fields.get(key), "");
  }

  Optional<RenderedMapping> find(String key) {
    return fields.get(key) instanceof RenderedMapping section
        ? Optional.of(section)
        : Optional.empty();
  }

  /** The section under the key, which is added if there is none. */
  RenderedMapping open(String key) {
    RenderedMapping section = find(key).orElseGet(RenderedMapping::new);
    fields.put(key, section);
    return section;
  }

  <T> List<T> list(String key, Class<T> type) {
    if (!(fields.get(key) instanceof List<?> items)) return List.of();
    return items.stream().filter(type::isInstance).map(type::cast).toList();
  }
}
