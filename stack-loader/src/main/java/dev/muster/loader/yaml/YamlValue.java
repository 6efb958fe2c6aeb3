package dev.muster.loader.yaml;

import com.google.common.collect.Maps;
import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * A YAML value with its source location, after aliases and merge keys are resolved. A value in a
 * mapping has the location of its key.
 */
public sealed interface YamlValue {
  SourceLocation location();

  /** Returns a copy with the function applied to each direct child. */
  default YamlValue withChildren(UnaryOperator<YamlValue> change) {
    return this;
  }

  /** Returns the value without its locations, for comparing values. */
  default Object content() {
    if (this instanceof Scalar scalar) return scalar.text;
    if (this instanceof Sequence list) return list.items.stream().map(YamlValue::content).toList();
    if (this instanceof Mapping mapping)
      return new HashMap<>(Maps.transformValues(mapping.fields, YamlValue::content));
    return getClass();
  }

  /** Estimates the cost of traversing this tree: one for each value, and more for long text. */
  default long weight() {
    if (this instanceof Scalar scalar) return 1L + scalar.text.length() / 64;
    if (this instanceof Sequence list)
      return 1 + list.items.stream().mapToLong(YamlValue::weight).sum();
    if (this instanceof Replacement replacement) return replacement.value.weight();
    if (!(this instanceof Mapping mapping)) return 1;
    return 1
        + mapping.fields.entrySet().stream()
            .mapToLong(field -> field.getKey().length() / 64 + field.getValue().weight())
            .sum();
  }

  /**
   * A scalar, as it was written.
   *
   * @param plain whether it is unquoted and untagged, so that YAML may read it as a number or a
   *     boolean
   */
  record Scalar(SourceLocation location, String text, boolean plain) implements YamlValue {}

  record Null(SourceLocation location) implements YamlValue {}

  record Sequence(SourceLocation location, List<YamlValue> items) implements YamlValue {
    /** The most items that a list may have, if it is read or merged. */
    public static final int MAX_ITEMS = 10_000;

    /** Returns the items, or aborts the load if there are too many. */
    public List<YamlValue> boundedItems() {
      if (items.size() <= MAX_ITEMS) return items;
      throw new ExpansionLimit.Exceeded(
          location, "a list may have at most " + MAX_ITEMS + " items");
    }

    @Override
    public YamlValue withChildren(UnaryOperator<YamlValue> change) {
      return new Sequence(location, items.stream().map(change).toList());
    }
  }

  record Mapping(SourceLocation location, Map<String, YamlValue> fields) implements YamlValue {
    @Override
    public YamlValue withChildren(UnaryOperator<YamlValue> change) {
      return new Mapping(
          location, new LinkedHashMap<>(Maps.transformValues(fields, change::apply)));
    }
  }

  /** A value tagged !reset, which removes the earlier value. Merging leaves none in the tree. */
  record Reset(SourceLocation location) implements YamlValue {}

  /**
   * A value tagged !override, which replaces the earlier value. Merging leaves none in the tree.
   */
  record Replacement(SourceLocation location, YamlValue value) implements YamlValue {
    @Override
    public YamlValue withChildren(UnaryOperator<YamlValue> change) {
      return new Replacement(location, change.apply(value));
    }
  }

  /**
   * Stands in for a value whose error has been reported, so that later stages report no second
   * error.
   */
  record Invalid(InvalidInputException error) implements YamlValue {
    public static Invalid report(InvalidInputException error, Diagnostics diagnostics) {
      diagnostics.error(error);
      return new Invalid(error);
    }

    @Override
    public SourceLocation location() {
      return error.location();
    }
  }
}
