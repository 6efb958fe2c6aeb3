package dev.muster.loader.schema;

import com.google.common.collect.ImmutableMap;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.yaml.YamlValue;
import dev.muster.loader.yaml.YamlValue.Mapping;
import dev.muster.loader.yaml.YamlValue.Scalar;
import dev.muster.loader.yaml.YamlValue.Sequence;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * How a later file's value is combined with an earlier file's, and which other shapes it may be
 * written in.
 */
public enum MergeRule {
  /** Mappings merge by key, lists are concatenated, and scalars are replaced. */
  BY_SHAPE,
  /** The later value replaces the earlier. */
  WHOLE,
  /** A list; only new items are appended. */
  UNION,
  /** A list, which may be written as a single item. */
  LIST,
  /** A mapping, which may be written as a list of NAME=value. */
  PAIRS,
  /** A mapping, which may be written as a list of its keys. */
  NAMES,
  /** Like NAMES, but a name in a list gets the default "depends_on" condition. */
  DEPENDENCIES,
  /** A list of NAME=address, which may be written as a mapping. */
  HOSTS,
  /** A mapping, which may be written as just the value of its "context". */
  BUILD,
  /** A mapping, which replaces the earlier mapping if it names a different driver. */
  LOGGING;

  /**
   * Converts a value that can be written in several ways, such as a list or a mapping, to one
   * shape. A malformed value is returned unchanged, for its reader to report.
   */
  public YamlValue normalize(YamlValue value) {
    return switch (this) {
      case BY_SHAPE, WHOLE, UNION, LOGGING -> value;
      case LIST -> value instanceof Scalar ? new Sequence(value.location(), List.of(value)) : value;
      case BUILD ->
          value instanceof Scalar ? new Mapping(value.location(), Map.of("context", value)) : value;
      case HOSTS -> value instanceof Mapping mapping ? hosts(mapping) : value;
      case PAIRS, NAMES, DEPENDENCIES -> value instanceof Sequence list ? mapping(list) : value;
    };
  }

  private YamlValue mapping(Sequence list) {
    Map<String, YamlValue> fields = new LinkedHashMap<>();
    for (YamlValue item : list.items()) {
      if (item instanceof YamlValue.Invalid || item instanceof YamlValue.Reset) continue;
      if (!(item instanceof Scalar entry)) return list;
      String[] parts = entry.text().split("=", this == PAIRS ? 2 : 1);
      SourceLocation location = entry.location();
      if (parts.length == 2) fields.put(parts[0], text(location, parts[1]));
      else if (this == DEPENDENCIES) fields.put(parts[0], defaultDependency(location));
      else fields.put(parts[0], new YamlValue.Null(location));
    }
    return new Mapping(list.location(), fields);
  }

  private static YamlValue defaultDependency(SourceLocation location) {
    return new Mapping(
        location,
        ImmutableMap.of(
            "condition", text(location, "service_started"), "required", text(location, "true")));
  }

  private static YamlValue hosts(Mapping mapping) {
    List<YamlValue> lines = new ArrayList<>();
    for (Map.Entry<String, YamlValue> host : mapping.fields().entrySet()) {
      YamlValue given = host.getValue();
      for (YamlValue address : given instanceof Sequence list ? list.items() : List.of(given)) {
        // Stop early: each item copies the host name, and a longer list is rejected anyway.
        if (lines.size() > Sequence.MAX_ITEMS) break;
        lines.add(
            address instanceof Scalar scalar
                ? text(scalar.location(), host.getKey() + "=" + scalar.text())
                : address);
      }
    }
    return new Sequence(mapping.location(), lines);
  }

  private static YamlValue text(SourceLocation location, String text) {
    return new Scalar(location, text, false);
  }
}
