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
 * A YAML value with its source location, after aliases and merge keys are resolved. A value in a mapping has the location of its key.
 */
public sealed interface YamlValue {
  SourceLocation place();

  /**
   * Returns a copy with the function applied to each direct child.
   */
  default YamlValue withChildren(UnaryOperator<YamlValue> change) {
    return this;
  }

  /**
   * Returns the value without its locations, for comparing values.
   */
  default Object content() {
    if (this instanceof Text scalar) return scalar.text;
    if (this instanceof Items list) return list.items.stream().map(YamlValue::content).toList();
    if (this instanceof Fields mapping)
      return new HashMap<>(Maps.transformValues(mapping.fields, YamlValue::content));
    return getClass();
  }

  /**
   * Estimates the cost of traversing this tree: one for each value, and more for long text.
   */
  default long weight() {
    if (this instanceof Text scalar) return 1L + scalar.text.length() / 64;
    if (this instanceof Items list)
      return 1 + list.items.stream().mapToLong(YamlValue::weight).sum();
    if (this instanceof Replacement replacement) return replacement.value.weight();
    if (!(this instanceof Fields mapping)) return 1;
    return 1
        + mapping.fields.entrySet().stream()
            .mapToLong(field -> field.getKey().length() / 64 + field.getValue().weight())
            .sum();
  }

  /**
   * A scalar, as it was written.
   *
   * @param plain whether it is unquoted and untagged, so that YAML may read it as a number or a boolean
   */
  record Text(SourceLocation place, String text, boolean plain) implements YamlValue {}

  record Null(SourceLocation place) implements YamlValue {}

  record Items(SourceLocation place, List<YamlValue> items) implements YamlValue {
    /**
     * The most items that a list may have, if it is read or merged.
     */
    public static final int MOST = 10_000;

    /**
     * Returns the items, or aborts the load if there are too many.
     */
    public List<YamlValue> bounded() {
      if (items.size() <= MOST) return items;
      throw new ExpansionLimit.Exceeded(place, "a list may have at most " + MOST + " items");
    }

    @Override
    public YamlValue withChildren(UnaryOperator<YamlValue> change) {
      return new Items(place, items.stream().map(change).toList());
    }
  }

  record Fields(SourceLocation place, Map<String, YamlValue> fields) implements YamlValue {
    @Override
    public YamlValue withChildren(UnaryOperator<YamlValue> change) {
      return new Fields(place, new LinkedHashMap<>(Maps.transformValues(fields, change::apply)));
    }
  }

  /**
   * A value tagged !reset, which removes the earlier value. Merging leaves none in the tree.
   */
  record Reset(SourceLocation place) implements YamlValue {}

  /**
   * A value tagged !override, which replaces the earlier value. Merging leaves none in the tree.
   */
  record Replacement(SourceLocation place, YamlValue value) implements YamlValue {
    @Override
    public YamlValue withChildren(UnaryOperator<YamlValue> change) {
      return new Replacement(place, change.apply(value));
    }
  }

  /**
   * Stands in for a value whose error has been reported, so that later stages report no second error.
   */
  record Broken(InvalidInputException fault) implements YamlValue {
    public static Broken reporting(InvalidInputException fault, Diagnostics findings) {
      findings.error(fault);
      return new Broken(fault);
    }

    @Override
    public SourceLocation place() {
      return fault.place();
    }
  }
}
