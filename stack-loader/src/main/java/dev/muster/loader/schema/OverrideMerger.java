package dev.muster.loader.schema;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.muster.loader.yaml.YamlValue;
import dev.muster.loader.yaml.YamlValue.Mapping;
import dev.muster.loader.yaml.YamlValue.Scalar;
import dev.muster.loader.yaml.YamlValue.Sequence;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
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
      merged = merge(merged, later, ComposeSchema.TOP, MergeRule.BY_SHAPE);
    }
    return merged;
  }

  /** Merges a service onto the base service that it extends. */
  public static YamlValue mergeExtends(YamlValue base, YamlValue service) {
    return restoreTags(
        merge(resolveTags(base), service, ComposeSchema.SERVICE, MergeRule.BY_SHAPE), service);
  }

  // Restores the service's !reset and !override tags, because they also apply to earlier files.
  private static YamlValue restoreTags(YamlValue merged, YamlValue written) {
    if (written instanceof YamlValue.Reset || written instanceof YamlValue.Replacement)
      return written;
    if (!(merged instanceof Mapping all && written instanceof Mapping own)) return merged;
    Map<String, YamlValue> fields = new LinkedHashMap<>(all.fields());
    own.fields()
        .forEach(
            (key, value) -> fields.put(key, restoreTags(fields.getOrDefault(key, value), value)));
    return new Mapping(written.location(), fields);
  }

  private static YamlValue merge(
      YamlValue earlier, YamlValue later, String section, MergeRule rule) {
    if (earlier instanceof YamlValue.Invalid) return earlier;
    if (later instanceof YamlValue.Replacement || rule == MergeRule.WHOLE)
      return resolveTags(later);
    if (later instanceof YamlValue.Null) return earlier;
    YamlValue base = rule.normalize(earlier);
    YamlValue override = rule.normalize(later);
    if (base instanceof Mapping first && override instanceof Mapping second) {
      if (rule == MergeRule.LOGGING && driversDiffer(first, second)) return resolveTags(later);
      return fields(first, second, section, rule);
    }
    if (base instanceof Sequence first && resolveTags(override) instanceof Sequence second) {
      Set<Object> known =
          rule == MergeRule.UNION
              ? first.boundedItems().stream().map(YamlValue::content).collect(toSet())
              : Set.of();
      Stream<YamlValue> added =
          second.items().stream().filter(item -> !known.contains(item.content()));
      return new Sequence(
          first.location(), Stream.concat(first.boundedItems().stream(), added).toList());
    }
    return resolveTags(later);
  }

  private static boolean driversDiffer(Mapping earlier, Mapping later) {
    return earlier.fields().get("driver") instanceof Scalar first
        && later.fields().get("driver") instanceof Scalar second
        && !first.text().equals(second.text());
  }

  private static YamlValue fields(Mapping earlier, Mapping later, String section, MergeRule rule) {
    Map<String, YamlValue> merged = new LinkedHashMap<>(earlier.fields());
    for (var field : later.fields().entrySet()) {
      String name = field.getKey();
      YamlValue value = field.getValue();
      YamlValue before = merged.get(name);
      if (value instanceof YamlValue.Reset) merged.remove(name);
      else if (before == null || rule == MergeRule.PAIRS) merged.put(name, resolveTags(value));
      else merged.put(name, mergeField(before, value, section, name));
    }
    return new Mapping(earlier.location(), merged);
  }

  private static YamlValue mergeField(
      YamlValue earlier, YamlValue later, String section, String name) {
    String schemaKey = ComposeSchema.schemaKey(section, name);
    KeyDefinition key = ComposeSchema.keysIn(section).get(schemaKey);
    MergeRule rule = key == null ? MergeRule.BY_SHAPE : key.syntax().mergeRule();
    return merge(earlier, later, ComposeSchema.join(section, schemaKey), rule);
  }

  /**
   * Resolves tags where there is no earlier value: drops !reset values and unwraps !override
   * values.
   */
  public static YamlValue resolveTags(YamlValue value) {
    if (value instanceof YamlValue.Replacement replacement) return resolveTags(replacement.value());
    Predicate<YamlValue> isKept = child -> !(child instanceof YamlValue.Reset);
    YamlValue kept = value;
    if (value instanceof Sequence list)
      kept = new Sequence(list.location(), list.items().stream().filter(isKept).toList());
    if (value instanceof Mapping mapping)
      kept = new Mapping(mapping.location(), Maps.filterValues(mapping.fields(), isKept::test));
    return kept.withChildren(OverrideMerger::resolveTags);
  }
}
