package dev.muster.loader.schema;

import com.google.common.collect.ImmutableMap;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.yaml.YamlValue;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Normalizes a value that can be written in several ways, such as a list or a mapping, to one
 * shape. A malformed value is returned unchanged, for its reader to report.
 */
public final class LongSyntax {
  private LongSyntax() {}

  public static YamlValue normalize(YamlValue value, KeyDefinition.MergeRule mergeRule) {
    return switch (mergeRule) {
      case BY_SHAPE, WHOLE, UNION, LOGGING -> value;
      case LIST ->
          value instanceof YamlValue.Scalar
              ? new YamlValue.Sequence(value.location(), List.of(value))
              : value;
      case BUILD ->
          value instanceof YamlValue.Scalar
              ? new YamlValue.Mapping(value.location(), Map.of("context", value))
              : value;
      case HOSTS -> value instanceof YamlValue.Mapping mapping ? hosts(mapping) : value;
      case PAIRS, NAMES, DEPENDENCIES ->
          value instanceof YamlValue.Sequence list ? mapping(list, mergeRule) : value;
    };
  }

  private static YamlValue mapping(YamlValue.Sequence list, KeyDefinition.MergeRule mergeRule) {
    Map<String, YamlValue> fields = new LinkedHashMap<>();
    for (YamlValue item : list.items()) {
      if (item instanceof YamlValue.Invalid || item instanceof YamlValue.Reset) continue;
      if (!(item instanceof YamlValue.Scalar entry)) return list;
      String[] parts = entry.text().split("=", mergeRule == KeyDefinition.MergeRule.PAIRS ? 2 : 1);
      SourceLocation location = entry.location();
      if (parts.length == 2) fields.put(parts[0], text(location, parts[1]));
      else if (mergeRule == KeyDefinition.MergeRule.DEPENDENCIES)
        fields.put(parts[0], defaultDependency(location));
      else fields.put(parts[0], new YamlValue.Null(location));
    }
    return new YamlValue.Mapping(list.location(), fields);
  }

  private static YamlValue defaultDependency(SourceLocation location) {
    return new YamlValue.Mapping(
        location,
        ImmutableMap.of(
            "condition", text(location, "service_started"), "required", text(location, "true")));
  }

  private static YamlValue hosts(YamlValue.Mapping mapping) {
    List<YamlValue> lines = new ArrayList<>();
    for (Map.Entry<String, YamlValue> host : mapping.fields().entrySet()) {
      YamlValue given = host.getValue();
      for (YamlValue address :
          given instanceof YamlValue.Sequence list ? list.items() : List.of(given)) {
        // Stop early: each item copies the host name, and a longer list is rejected anyway.
        if (lines.size() > YamlValue.Sequence.MAX_ITEMS) break;
        lines.add(
            address instanceof YamlValue.Scalar scalar
                ? text(scalar.location(), host.getKey() + "=" + scalar.text())
                : address);
      }
    }
    return new YamlValue.Sequence(mapping.location(), lines);
  }

  private static YamlValue text(SourceLocation location, String text) {
    return new YamlValue.Scalar(location, text, false);
  }
}
