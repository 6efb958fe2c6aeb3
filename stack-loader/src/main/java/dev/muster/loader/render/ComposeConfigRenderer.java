package dev.muster.loader.render;

import dev.muster.loader.diagnostics.SpellingSuggestion;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.values.DependencyCycleFinder;
import dev.muster.loader.values.YamlCursor;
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
 * Renders a merged stack as "docker compose config" does. It rejects only what Compose rejects,
 * even if a deploy would reject more.
 */
public final class ComposeConfigRenderer {
  private ComposeConfigRenderer() {}

  /** The result is valid only if no error was reported. */
  public static Map<String, @Nullable Object> render(MergedComposeTree stack) {
    RenderedMapping rendered =
        new LongSyntaxRenderer(stack.fileSystem()).section(stack.root(), ComposeSchema.TOP);
    RenderedMapping services = rendered.getOrCreate("services");
    var resources = new UsedTopLevelDeclarations(stack, rendered);
    Map<String, Map<String, YamlCursor>> edges = new LinkedHashMap<>();
    stack
        .root()
        .readFields(
            "services",
            (name, from) -> {
              RenderedMapping service = services.find(name).orElse(null);
              if (service == null) return;
              new RenderedServiceDefaults(stack).applyTo(from, service);
              resources.markUsedBy(from, service);
              edges.put(name, dependencies(from, service, stack));
            });
    DependencyCycleFinder.reportCycles(edges);
    var document =
        new RenderedMapping(new LinkedHashMap<>())
            .with("name", stack.name())
            .with("services", services);
    for (String kind : UsedTopLevelDeclarations.KINDS)
      resources.used(kind).ifPresent(used -> document.with(kind, used));
    for (var field : stack.root().fields().entrySet()) {
      if (field.getKey().startsWith("x-"))
        document.with(field.getKey(), renderExtension(field.getValue()));
    }
    return escapeDollars(document);
  }

  private static Map<String, YamlCursor> dependencies(
      YamlCursor from, RenderedMapping service, MergedComposeTree stack) {
    Set<String> enabled = stack.root().required("services").fields().keySet();
    Map<String, YamlCursor> dependencies = new LinkedHashMap<>();
    YamlCursor at = from.find("depends_on").orElse(from);
    RenderedMapping all = service.find("depends_on").orElseGet(RenderedMapping::new);
    for (String name : List.copyOf(all.fields().keySet())) {
      if (enabled.contains(name)) {
        dependencies.put(name, at);
      } else if (all.getOrCreate(name).text("required").equals("true")) {
        at.error(
            stack.services().contains(name)
                ? "'" + name + "' is left out; add its profile, or 'required: false' here"
                : SpellingSuggestion.undeclared(name, "services", stack.services()));
      }
    }
    return dependencies;
  }

  private static @Nullable Object renderExtension(YamlValue value) {
    if (value instanceof YamlValue.Mapping mapping) {
      var section = new RenderedMapping();
      mapping.fields().forEach((key, child) -> section.with(key, renderExtension(child)));
      return section;
    }
    if (value instanceof YamlValue.Sequence list)
      return list.items().stream().map(ComposeConfigRenderer::renderExtension).toList();
    if (!(value instanceof YamlValue.Scalar scalar)) return null;
    Object typed = PlainScalarParser.parse(scalar);
    if (typed instanceof Double number) return LongSyntaxRenderer.number(number);
    return typed instanceof OffsetDateTime time
        ? DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(time)
        : typed;
  }

  // Doubles each dollar sign, because the output is itself a stack file and will be interpolated
  // when read.
  private static Map<String, @Nullable Object> escapeDollars(RenderedMapping section) {
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    section.fields().forEach((key, value) -> fields.put(key.replace("$", "$$"), escape(value)));
    return fields;
  }

  private static @Nullable Object escape(@Nullable Object value) {
    if (value instanceof RenderedMapping section) return escapeDollars(section);
    if (value instanceof List<?> items)
      return items.stream().map(ComposeConfigRenderer::escape).toList();
    return value instanceof String text ? text.replace("$", "$$") : value;
  }
}
