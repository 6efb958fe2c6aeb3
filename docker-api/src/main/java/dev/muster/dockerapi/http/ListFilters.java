package dev.muster.dockerapi.http;

import dev.muster.model.ApiException;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The "filters" parameter of a list request. An object must match one value of each filter, except
 * for label filters, where it must match every value.
 */
public record ListFilters(Map<String, List<String>> values) {
  /** Accepts both {"name":["a"]} and {"name":{"a":true}}, and rejects filters not allowed. */
  public static ListFilters parse(String json, String... allowed) {
    Map<String, List<String>> values = new TreeMap<>();
    if (json.isBlank() || json.equals("null")) return new ListFilters(values);
    try {
      var given = new JsonObject(json);
      for (String name : given.fieldNames()) {
        if (!List.of(allowed).contains(name))
          throw ApiException.invalid("invalid filter '" + name + "'");
        List<String> filterValues = filterValues(given.getValue(name));
        if (!filterValues.isEmpty()) values.put(name, filterValues);
      }
    } catch (DecodeException malformed) {
      throw malformed();
    }
    return new ListFilters(values);
  }

  public List<String> of(String name) {
    return values.getOrDefault(name, List.of());
  }

  public boolean has(String name) {
    return values.containsKey(name);
  }

  /** Throws an {@link ApiException} if the filter has a value that is not allowed. */
  public void requireOneOf(String name, String... allowed) {
    for (String value : of(name)) {
      if (!List.of(allowed).contains(value))
        throw ApiException.invalid(
            "invalid filter '%s=%s': use %s".formatted(name, value, String.join(", ", allowed)));
    }
  }

  public boolean matchesAny(String name, Predicate<String> test) {
    return !has(name) || of(name).stream().anyMatch(test);
  }

  public boolean matchesExactly(String name, String actual) {
    return matchesAny(name, actual::equals);
  }

  public boolean matchesPrefix(String name, String actual) {
    return matchesAny(name, actual::startsWith);
  }

  /**
   * Matches a substring, optionally anchored with ^ and $. Engines treat these values as regular
   * expressions, but a caller's expression could run for ever.
   */
  public boolean matchesPattern(String name, String actual) {
    return matchesAny(name, part -> ("^" + actual + "$").contains(part));
  }

  /** Whether the labels match all of the filter's values, each of which is KEY or KEY=VALUE. */
  public boolean labels(String name, Map<String, String> labels) {
    return of(name).stream()
        .map(wanted -> wanted.split("=", 2))
        .allMatch(
            pair ->
                pair.length == 1
                    ? labels.containsKey(pair[0])
                    : pair[1].equals(labels.get(pair[0])));
  }

  /** Encodes these filters as JSON, with one value added. */
  public String encodeWith(String name, String value) {
    var json = new JsonObject();
    values.forEach(
        (key, filterValues) -> json.put(key, new JsonArray(new ArrayList<>(filterValues))));
    return json.put(name, json.getJsonArray(name, new JsonArray()).add(value)).encode();
  }

  private static List<String> filterValues(@Nullable Object given) {
    if (given == null) return List.of();
    if (given instanceof JsonObject set) return List.copyOf(set.fieldNames());
    if (given instanceof JsonArray list && list.stream().allMatch(String.class::isInstance))
      return list.stream().map(String.class::cast).toList();
    throw malformed();
  }

  private static ApiException malformed() {
    return ApiException.invalid("invalid filter: give JSON such as {\"name\":[\"web\"]}");
  }
}
