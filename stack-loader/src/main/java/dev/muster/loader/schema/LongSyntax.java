package dev.muster.loader.schema;

import com.google.common.collect.ImmutableMap;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.yaml.YamlValue;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Normalizes a value that can be written in several ways, such as a list or a mapping, to one shape. A malformed value is returned unchanged, for its reader to report.
 */
public final class LongSyntax {
  private LongSyntax() {}

  public static YamlValue of(YamlValue value, KeyDefinition.Merging merging) {
    return switch (merging) {
      case BY_SHAPE, WHOLE, UNION, LOGGING -> value;
      case LIST ->
          value instanceof YamlValue.Text
              ? new YamlValue.Items(value.place(), List.of(value))
              : value;
      case BUILD ->
          value instanceof YamlValue.Text
              ? new YamlValue.Fields(value.place(), Map.of("context", value))
              : value;
      case HOSTS -> value instanceof YamlValue.Fields mapping ? hosts(mapping) : value;
      case PAIRS, NAMES, DEPENDENCIES ->
          value instanceof YamlValue.Items list ? mapping(list, merging) : value;
    };
  }

  private static YamlValue mapping(YamlValue.Items list, KeyDefinition.Merging merging) {
    Map<String, YamlValue> fields = new LinkedHashMap<>();
    for (YamlValue item : list.items()) {
      if (item instanceof YamlValue.Broken || item instanceof YamlValue.Reset) continue;
      if (!(item instanceof YamlValue.Text entry)) return list;
      String[] parts = entry.text().split("=", merging == KeyDefinition.Merging.PAIRS ? 2 : 1);
      SourceLocation place = entry.place();
      if (parts.length == 2) fields.put(parts[0], text(place, parts[1]));
      else if (merging == KeyDefinition.Merging.DEPENDENCIES) fields.put(parts[0], started(place));
      else fields.put(parts[0], new YamlValue.Null(place));
    }
    return new YamlValue.Fields(list.place(), fields);
  }

  private static YamlValue started(SourceLocation place) {
    return new YamlValue.Fields(
        place,
        ImmutableMap.of(
            "condition", text(place, "service_started"), "required", text(place, "true")));
  }

  private static YamlValue hosts(YamlValue.Fields mapping) {
    List<YamlValue> lines = new ArrayList<>();
    for (Map.Entry<String, YamlValue> host : mapping.fields().entrySet()) {
      YamlValue given = host.getValue();
      for (YamlValue address :
          given instanceof YamlValue.Items list ? list.items() : List.of(given)) {
        // Stop early: each item copies the host name, and a longer list is rejected anyway.
        if (lines.size() > YamlValue.Items.MOST) break;
        lines.add(
            address instanceof YamlValue.Text scalar
                ? text(scalar.place(), host.getKey() + "=" + scalar.text())
                : address);
      }
    }
    return new YamlValue.Items(mapping.place(), lines);
  }

  private static YamlValue text(SourceLocation place, String text) {
    return new YamlValue.Text(place, text, false);
  }
}
