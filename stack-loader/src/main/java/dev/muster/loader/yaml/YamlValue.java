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

/** A YAML value, with aliases and merge keys resolved. One in a mapping has its key's place. */
public sealed interface YamlValue {
  SourceLocation place();

  /** A copy with the change applied to each value directly within this one. */
  default YamlValue withChildren(UnaryOperator<YamlValue> change) {
    return this;
  }

  /** Equal for values that say the same in different places. */
  default Object content() {
    if (this instanceof Text scalar) return scalar.text;
    if (this instanceof Items list) return list.items.stream().map(YamlValue::content).toList();
    if (this instanceof Fields mapping)
      return new HashMap<>(Maps.transformValues(mapping.fields, YamlValue::content));
    return getClass();
  }

  /** About how much work it is to go through it: one for each value, and more for long text. */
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
   * @param plain unquoted and untagged, so that YAML may take it for a number or a boolean
   */
  record Text(SourceLocation place, String text, boolean plain) implements YamlValue {}

  record Null(SourceLocation place) implements YamlValue {}

  record Items(SourceLocation place, List<YamlValue> items) implements YamlValue {
    /** In a list that is read, or merged. */
    public static final int MOST = 10_000;

    /** Ends the load if the list is too long to go through. */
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

  /** Tagged !reset. None is left after merging. */
  record Reset(SourceLocation place) implements YamlValue {}

  /** Tagged !override. None is left after merging. */
  record Replacement(SourceLocation place, YamlValue value) implements YamlValue {
    @Override
    public YamlValue withChildren(UnaryOperator<YamlValue> change) {
      return new Replacement(place, change.apply(value));
    }
  }

  /** Stands where an error has been reported, so that later stages add no second one. */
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
