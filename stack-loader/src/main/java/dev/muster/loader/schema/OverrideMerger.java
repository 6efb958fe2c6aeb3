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
 * Merges a later file onto earlier files, by the Compose Specification's rules. Lists of ports and
 * mounts are only concatenated here; their readers remove the duplicates.
 */
public final class OverrideMerger {
  private OverrideMerger() {}

  /** Merges the documents in order. There must be at least one. */
  public static YamlValue all(List<YamlValue> documents) {
    YamlValue merged = resolveTags(documents.get(0));
    for (YamlValue later : documents.subList(1, documents.size())) {
      merged = merge(merged, later, ComposeSchema.TOP, KeyDefinition.MergeRule.BY_SHAPE);
    }
    return merged;
  }

  /** Merges a service onto the base service that it extends. */
  public static YamlValue mergeExtends(YamlValue base, YamlValue service) {
    return restoreTags(
        merge(resolveTags(base), service, ComposeSchema.SERVICE, KeyDefinition.MergeRule.BY_SHAPE),
        service);
  }

  // Restores the service's !reset and !override tags, because they also apply to earlier files.
  private static YamlValue restoreTags(YamlValue merged, YamlValue written) {
    if (written instanceof YamlValue.Reset || written instanceof YamlValue.Replacement)
      return written;
    if (!(merged instanceof YamlValue.Mapping all && written instanceof YamlValue.Mapping own))
      return merged;
    Map<String, YamlValue> fields = new LinkedHashMap<>(all.fields());
    own.fields()
        .forEach(
            (name, value) ->
                fields.put(name, restoreTags(fields.getOrDefault(name, value), value)));
    return new YamlValue.Mapping(written.location(), fields);
  }

  private static YamlValue merge(
      YamlValue earlier, YamlValue later, String section, KeyDefinition.MergeRule mergeRule) {
    if (earlier instanceof YamlValue.Invalid) return earlier;
    if (later instanceof YamlValue.Replacement || mergeRule == KeyDefinition.MergeRule.WHOLE)
      return resolveTags(later);
    if (later instanceof YamlValue.Null) return earlier;
    YamlValue base = LongSyntax.normalize(earlier, mergeRule);
    YamlValue override = LongSyntax.normalize(later, mergeRule);
    if (base instanceof YamlValue.Mapping first && override instanceof YamlValue.Mapping second) {
      if (mergeRule == KeyDefinition.MergeRule.LOGGING && driversDiffer(first, second))
        return resolveTags(later);
      return fields(first, second, section, mergeRule);
    }
    if (base instanceof YamlValue.Sequence first
        && resolveTags(override) instanceof YamlValue.Sequence second) {
      Set<Object> known =
          mergeRule == KeyDefinition.MergeRule.UNION
              ? first.boundedItems().stream().map(YamlValue::content).collect(toSet())
              : Set.of();
      Stream<YamlValue> added =
          second.items().stream().filter(item -> !known.contains(item.content()));
      return new YamlValue.Sequence(
          first.location(), Stream.concat(first.boundedItems().stream(), added).toList());
    }
    return resolveTags(later);
  }

  private static boolean driversDiffer(YamlValue.Mapping earlier, YamlValue.Mapping later) {
    return earlier.fields().get("driver") instanceof YamlValue.Scalar first
        && later.fields().get("driver") instanceof YamlValue.Scalar second
        && !first.text().equals(second.text());
  }

  private static YamlValue fields(
      YamlValue.Mapping earlier,
      YamlValue.Mapping later,
      String section,
      KeyDefinition.MergeRule mergeRule) {
    Map<String, YamlValue> merged = new LinkedHashMap<>(earlier.fields());
    later
        .fields()
        .forEach(
            (name, value) -> {
              YamlValue before = merged.get(name);
              if (value instanceof YamlValue.Reset) merged.remove(name);
              else if (before == null || mergeRule == KeyDefinition.MergeRule.PAIRS)
                merged.put(name, resolveTags(value));
              else
                merged.put(
                    name,
                    mergeField(before, value, section, ComposeSchema.schemaKey(section, name)));
            });
    return new YamlValue.Mapping(earlier.location(), merged);
  }

  private static YamlValue mergeField(
      YamlValue earlier, YamlValue later, String section, String name) {
    KeyDefinition key = ComposeSchema.keysIn(section).get(name);
    KeyDefinition.MergeRule mergeRule =
        key == null ? KeyDefinition.MergeRule.BY_SHAPE : key.syntax().mergeRule();
    return merge(earlier, later, ComposeSchema.join(section, name), mergeRule);
  }

  /**
   * Resolves tags where there is no earlier value: drops !reset values and unwraps !override
   * values.
   */
  public static YamlValue resolveTags(YamlValue value) {
    if (value instanceof YamlValue.Replacement replacement) return resolveTags(replacement.value());
    YamlValue kept = value;
    if (value instanceof YamlValue.Sequence list) {
      kept =
          new YamlValue.Sequence(
              list.location(), list.items().stream().filter(OverrideMerger::isNotReset).toList());
    } else if (value instanceof YamlValue.Mapping mapping) {
      kept =
          new YamlValue.Mapping(
              mapping.location(), Maps.filterValues(mapping.fields(), OverrideMerger::isNotReset));
    }
    return kept.withChildren(OverrideMerger::resolveTags);
  }

  private static boolean isNotReset(YamlValue value) {
    return !(value instanceof YamlValue.Reset);
  }
}
