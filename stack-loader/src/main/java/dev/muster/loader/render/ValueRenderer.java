package dev.muster.loader.render;

import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.schema.ValueSyntax;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.yaml.GoFormat;
import dev.muster.rules.ProtoTimes;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Converts each value to the type and long syntax that {@link ComposeSchema} gives its key. */
final class ValueRenderer {
  private static final Pattern ABSOLUTE_PATH =
      Pattern.compile("(?s)/.*|[A-Za-z]:[\\\\/].*|\\\\\\\\.*");
  private static final Pattern REMOTE =
      Pattern.compile("(?s).*://.*|(git@|github\\.com/|service:).*");

  private final StackFileSystem fileSystem;
  private final ListRenderer lists = new ListRenderer(this);

  ValueRenderer(StackFileSystem fileSystem) {
    this.fileSystem = fileSystem;
  }

  RenderedMapping section(ConfigValue from, String section) {
    var rendered = new RenderedMapping();
    from.forEachField(
        (name, value) -> {
          String schemaKey = ComposeSchema.schemaKey(section, name);
          KeyDefinition key = ComposeSchema.keysIn(section).get(schemaKey);
          // A key that is not in the schema is an "x-" extension, or was already reported as
          // unknown.
          if (key == null || key.syntax() == ValueSyntax.RESOLVED) return;
          if (value.isNull() && !schemaKey.equals("*")) return;
          Object result = value(value, ComposeSchema.join(section, schemaKey), key.syntax());
          if (key.keepsZero() || !isZero(result, key.syntax())) rendered.with(name, result);
        });
    return rendered;
  }

  /** Makes a relative path absolute. An absolute path, Unix or Windows, is returned unchanged. */
  String path(String text, SourceLocation location) {
    return text.isEmpty() || ABSOLUTE_PATH.matcher(text).matches()
        ? text
        : fileSystem.absolutePath(text, location);
  }

  private @Nullable Object value(ConfigValue from, String section, ValueSyntax syntax) {
    return switch (syntax) {
      case TEXT -> from.text();
      case PATH -> path(from.text(), from.location());
      case CONTEXT -> context(from);
      case FLAG -> from.asBoolean();
      case INTEGER -> from.integer();
      case COUNT -> from.text().equalsIgnoreCase("all") ? -1 : from.integer();
      case DECIMAL -> number(Double.parseDouble(Float.toString((float) from.decimal())));
      case SIZE -> Long.toString(from.bytesOrUnlimited());
      case DURATION -> GoFormat.duration(ProtoTimes.duration(from.duration()));
      case MODE -> "0" + Integer.toOctalString(from.mode());
      case COMMAND -> lists.words(from);
      case TEST -> from.isText() ? List.of("CMD-SHELL", from.text()) : from.texts();
      case WORDS ->
          from.normalized(KeyDefinition.MergeRule.LIST).texts().stream().distinct().toList();
      case LINES -> from.texts();
      case PATHS -> lists.paths(from);
      case PAIRS -> pairs(from, value -> value.isNull() ? "" : value.scalarText());
      case VARIABLES -> pairs(from, value -> value.isNull() ? null : value.scalarText());
      case CONTEXTS -> pairs(from, this::context);
      case SSH -> lists.sshKeys(from);
      case HOSTS -> lists.hosts(from);
      case SECTION, LOGGING, NAMED -> section(from, section);
      case BUILD, NAMES, DEPENDENCIES -> section(from.normalized(syntax.mergeRule()), section);
      case OPTIONAL -> from.isNull() ? null : section(from, section);
      case EXTERNAL -> from.isMapping() ? section(from, section) : from.asBoolean();
      case ULIMIT ->
          from.isMapping()
              ? section(from, section)
              : from.integer() == 0 ? new RenderedMapping() : from.integer();
      case ENTRIES, POOLS -> lists.entries(from, section);
      case THROTTLES -> lists.throttles(from, section);
      case GPUS -> lists.gpus(from, section);
      case PORTS -> lists.ports(from, section);
      case MOUNTS -> lists.mounts(from, section);
      case TMPFS -> lists.tmpfs(from);
      case FILES -> lists.files(from, section);
      case DEVICES -> lists.devices(from, section);
      case ENV_FILES, RESOLVED -> List.of();
    };
  }

  static Number number(double value) {
    if (value == Math.rint(value) && Math.abs(value) < 1e18) return (long) value;
    return value;
  }

  private static boolean isZero(@Nullable Object value, ValueSyntax syntax) {
    if (value instanceof RenderedMapping mapping) {
      boolean ofNames =
          syntax == ValueSyntax.NAMED
              || syntax == ValueSyntax.NAMES
              || syntax == ValueSyntax.DEPENDENCIES;
      return mapping.fields().isEmpty()
          && (ofNames || syntax.mergeRule() == KeyDefinition.MergeRule.PAIRS);
    }
    Object zero = syntax == ValueSyntax.SIZE ? "0" : syntax == ValueSyntax.DURATION ? "0s" : "";
    return value != null && List.of(zero, false, 0L, List.of()).contains(value);
  }

  private String context(ConfigValue from) {
    return REMOTE.matcher(from.text()).matches() ? from.text() : path(from.text(), from.location());
  }

  private static RenderedMapping pairs(
      ConfigValue from, Function<ConfigValue, @Nullable String> reader) {
    var pairs = new RenderedMapping();
    from.normalized(KeyDefinition.MergeRule.PAIRS)
        .forEachField((name, value) -> pairs.with(name, reader.apply(value)));
    return pairs;
  }
}
