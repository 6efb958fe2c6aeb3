package dev.muster.loader.schema;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.muster.loader.yaml.YamlValue;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Merges a later file onto earlier files, by the Compose Specification's rules. Lists of ports and mounts are only concatenated here; their readers remove the duplicates.
 */
public final class OverrideMerger {
  private OverrideMerger() {}

  /**
   * Merges the documents in order. There must be at least one.
   */
  public static YamlValue all(List<YamlValue> documents) {
    YamlValue merged = untagged(documents.get(0));
    for (YamlValue later : documents.subList(1, documents.size())) {
      merged = merge(merged, later, ComposeSchema.TOP, KeyDefinition.Merging.BY_SHAPE);
    }
    return merged;
  }

  /**
   * Merges a service onto the base service that it extends.
   */
  public static YamlValue extended(YamlValue base, YamlValue service) {
    return retagged(
        merge(untagged(base), service, ComposeSchema.SERVICE, KeyDefinition.Merging.BY_SHAPE),
        service);
  }

  // Restores the service's !reset and !override tags, because they also apply to earlier files.
  private static YamlValue retagged(YamlValue merged, YamlValue written) {
    if (written instanceof YamlValue.Reset || written instanceof YamlValue.Replacement)
      return written;
    if (!(merged instanceof YamlValue.Fields all && written instanceof YamlValue.Fields own))
      return merged;
    Map<String, YamlValue> fields = new LinkedHashMap<>(all.fields());
    own.fields()
        .forEach(
            (name, value) -> fields.put(name, retagged(fields.getOrDefault(name, value), value)));
    return new YamlValue.Fields(written.place(), fields);
  }

  private static YamlValue merge(
      YamlValue earlier, YamlValue later, String section, KeyDefinition.Merging merging) {
    if (earlier instanceof YamlValue.Broken) return earlier;
    if (later instanceof YamlValue.Replacement || merging == KeyDefinition.Merging.WHOLE)
      return untagged(later);
    if (later instanceof YamlValue.Null) return earlier;
    YamlValue base = LongSyntax.of(earlier, merging);
    YamlValue over = LongSyntax.of(later, merging);
    if (base instanceof YamlValue.Fields first && over instanceof YamlValue.Fields second) {
      if (merging == KeyDefinition.Merging.LOGGING && driversDiffer(first, second))
        return untagged(later);
      return fields(first, second, section, merging);
    }
    if (base instanceof YamlValue.Items first && untagged(over) instanceof YamlValue.Items second) {
      Set<Object> known =
          merging == KeyDefinition.Merging.UNION
              ? first.bounded().stream().map(YamlValue::content).collect(toSet())
              : Set.of();
      Stream<YamlValue> added =
          second.items().stream().filter(item -> !known.contains(item.content()));
      return new YamlValue.Items(
          first.place(), Stream.concat(first.bounded().stream(), added).toList());
    }
    return untagged(later);
  }

  private static boolean driversDiffer(YamlValue.Fields earlier, YamlValue.Fields later) {
    return earlier.fields().get("driver") instanceof YamlValue.Text first
        && later.fields().get("driver") instanceof YamlValue.Text second
        && !first.text().equals(second.text());
  }

  private static YamlValue fields(
      YamlValue.Fields earlier,
      YamlValue.Fields later,
      String section,
      KeyDefinition.Merging merging) {
    Map<String, YamlValue> merged = new LinkedHashMap<>(earlier.fields());
    later
        .fields()
        .forEach(
            (name, value) -> {
              YamlValue before = merged.get(name);
              if (value instanceof YamlValue.Reset) merged.remove(name);
              else if (before == null || merging == KeyDefinition.Merging.PAIRS)
                merged.put(name, untagged(value));
              else
                merged.put(
                    name, field(before, value, section, ComposeSchema.listedAs(section, name)));
            });
    return new YamlValue.Fields(earlier.place(), merged);
  }

  private static YamlValue field(YamlValue earlier, YamlValue later, String section, String name) {
    KeyDefinition key = ComposeSchema.in(section).get(name);
    KeyDefinition.Merging merging =
        key == null ? KeyDefinition.Merging.BY_SHAPE : key.form().merging();
    return merge(earlier, later, ComposeSchema.join(section, name), merging);
  }

  /**
   * Resolves tags where there is no earlier value: drops !reset values and unwraps !override values.
   */
  public static YamlValue untagged(YamlValue value) {
    if (value instanceof YamlValue.Replacement replacement) return untagged(replacement.value());
    YamlValue kept = value;
    if (value instanceof YamlValue.Items list) {
      kept =
          new YamlValue.Items(
              list.place(), list.items().stream().filter(OverrideMerger::stays).toList());
    } else if (value instanceof YamlValue.Fields mapping) {
      kept =
          new YamlValue.Fields(
              mapping.place(), Maps.filterValues(mapping.fields(), OverrideMerger::stays));
    }
    return kept.withChildren(OverrideMerger::untagged);
  }

  private static boolean stays(YamlValue value) {
    return !(value instanceof YamlValue.Reset);
  }
}
