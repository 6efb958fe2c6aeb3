package dev.muster.loader.render;

import dev.muster.loader.diagnostics.SpellingSuggestion;
import dev.muster.loader.merge.MergedStack;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.values.CycleFinder;
import dev.muster.loader.yaml.PlainScalarParser;
import dev.muster.loader.yaml.YamlValue;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Renders a merged stack as "docker compose config" does. It rejects only what Compose rejects, even if a deploy would reject more.
 */
public final class StackRenderer {
  private StackRenderer() {}

  /**
   * The result is valid only if no error was reported.
   */
  public static Map<String, @Nullable Object> render(MergedStack stack) {
    RenderedMapping shaped =
        new ValueRenderer(stack.surroundings()).section(stack.root(), ComposeSchema.TOP);
    RenderedMapping services = shaped.open("services");
    var resources = new UsedResources(stack, shaped);
    Map<String, Map<String, ConfigValue>> edges = new LinkedHashMap<>();
    stack
        .root()
        .read(
            "services",
            all ->
                all.eachField(
                    (name, from) ->
                        services
                            .find(name)
                            .ifPresent(
                                service -> {
                                  new ServiceDefaults(stack).complete(from, service);
                                  resources.useFor(from, service);
                                  edges.put(
                                      name,
                                      awaited(
                                          from, service, all.fields().keySet(), stack.services()));
                                })));
    CycleFinder.refuse(edges);
    var document =
        new RenderedMapping(new LinkedHashMap<>())
            .with("name", stack.name())
            .with("services", services);
    for (String kind : UsedResources.KINDS)
      resources.used(kind).ifPresent(used -> document.with(kind, used));
    stack
        .root()
        .fields()
        .forEach(
            (key, value) -> {
              if (key.startsWith("x-")) document.with(key, extension(value));
            });
    return escaped(document);
  }

  private static Map<String, ConfigValue> awaited(
      ConfigValue from, RenderedMapping service, Set<String> running, Set<String> declared) {
    Map<String, ConfigValue> awaited = new LinkedHashMap<>();
    ConfigValue at = from.find("depends_on").orElse(from);
    RenderedMapping all = service.find("depends_on").orElseGet(RenderedMapping::new);
    for (String name : List.copyOf(all.fields().keySet())) {
      if (running.contains(name)) {
        awaited.put(name, at);
      } else if (all.open(name).text("required").equals("true")) {
        at.error(
            declared.contains(name)
                ? "'" + name + "' is left out; add its profile, or 'required: false' here"
                : "'"
                    + name
                    + "' is not declared under the top-level 'services'"
                    + SpellingSuggestion.among(declared, name));
      }
    }
    return awaited;
  }

  private static @Nullable Object extension(YamlValue value) {
    if (value instanceof YamlValue.Fields mapping) {
      var section = new RenderedMapping();
      mapping.fields().forEach((key, child) -> section.with(key, extension(child)));
      return section;
    }
    if (value instanceof YamlValue.Items list)
      return list.items().stream().map(StackRenderer::extension).toList();
    if (!(value instanceof YamlValue.Text scalar)) return null;
    Object typed = PlainScalarParser.typed(scalar);
    if (typed instanceof Double number) return ValueRenderer.number(number);
    return typed instanceof OffsetDateTime time
        ? DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(time)
        : typed;
  }

  // Doubles each dollar sign, because the output is itself a stack file and will be interpolated
  // when read.
  private static Map<String, @Nullable Object> escaped(RenderedMapping section) {
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    section
        .fields()
        .forEach((key, value) -> fields.put(key.replace("$", "$$"), escapedValue(value)));
    return fields;
  }

  private static @Nullable Object escapedValue(@Nullable Object value) {
    if (value instanceof RenderedMapping section) return escaped(section);
    if (value instanceof List<?> items)
      return items.stream().map(StackRenderer::escapedValue).toList();
    return value instanceof String text ? text.replace("$", "$$") : value;
  }
}
