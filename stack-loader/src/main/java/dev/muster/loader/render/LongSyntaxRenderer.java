package dev.muster.loader.render;

import static com.google.common.base.CaseFormat.LOWER_CAMEL;
import static com.google.common.base.CaseFormat.UPPER_CAMEL;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.ExtraHost;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.ComposeValueType;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.schema.MergeRule;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.spec.BuildReader;
import dev.muster.loader.values.DeviceAndHostSyntax;
import dev.muster.loader.values.ShellWordSplitter;
import dev.muster.loader.values.ShortPortSyntax;
import dev.muster.loader.values.YamlCursor;
import dev.muster.loader.yaml.GoValueFormat;
import dev.muster.rules.ProtoTimes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Converts each value to the type and long syntax that {@link ComposeSchema} gives its key. */
final class LongSyntaxRenderer {
  private static final Pattern ABSOLUTE_PATH =
      Pattern.compile("(?s)/.*|[A-Za-z]:[\\\\/].*|\\\\\\\\.*");
  private static final Set<ComposeValueType> MAPPINGS_OF_NAMES =
      Set.of(ComposeValueType.NAMED, ComposeValueType.NAMES, ComposeValueType.DEPENDENCIES);
  private static final int MAX_ITEMS = 200_000;

  private final StackFileSystem fileSystem;

  private final ExpansionLimit itemLimit =
      new ExpansionLimit(
          MAX_ITEMS,
          "the stack has more than " + MAX_ITEMS + " ports, hosts and words of commands");

  LongSyntaxRenderer(StackFileSystem fileSystem) {
    this.fileSystem = fileSystem;
  }

  RenderedMapping section(YamlCursor from, String section) {
    var rendered = new RenderedMapping();
    from.forEachField(
        (name, value) -> {
          String schemaKey = ComposeSchema.schemaKey(section, name);
          KeyDefinition key = ComposeSchema.keysIn(section).get(schemaKey);
          // A key that is not in the schema is an "x-" extension, or was already reported as
          // unknown.
          if (key == null || key.syntax() == ComposeValueType.RESOLVED) return;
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

  private String path(YamlCursor from) {
    return path(from.text(), from.location());
  }

  private @Nullable Object value(YamlCursor from, String section, ComposeValueType syntax) {
    return switch (syntax) {
      case TEXT -> from.text();
      case PATH -> path(from);
      case CONTEXT -> context(from);
      case FLAG -> from.asBoolean();
      case INTEGER -> from.integer();
      case COUNT -> from.text().equalsIgnoreCase("all") ? -1 : from.integer();
      case DECIMAL -> number(Double.parseDouble(Float.toString((float) from.decimal())));
      case SIZE -> Long.toString(from.bytesOrUnlimited());
      case DURATION -> GoValueFormat.duration(ProtoTimes.duration(from.duration()));
      case MODE -> "0" + Integer.toOctalString(from.mode());
      case COMMAND -> words(from);
      case TEST -> from.isText() ? List.of("CMD-SHELL", from.text()) : from.texts();
      case WORDS -> from.asList().texts().stream().distinct().toList();
      case LINES -> from.texts();
      case PATHS -> lastPerKey(from.asList(), this::path, path -> path);
      case PAIRS -> pairs(from, value -> value.isNull() ? "" : value.scalarText());
      case VARIABLES -> pairs(from, value -> value.isNull() ? null : value.scalarText());
      case CONTEXTS -> pairs(from, this::context);
      case SSH -> sshKeys(from);
      case HOSTS -> hosts(from);
      case SECTION, LOGGING, NAMED -> section(from, section);
      case BUILD, NAMES, DEPENDENCIES -> section(from.normalized(syntax.mergeRule()), section);
      case OPTIONAL -> from.isNull() ? null : section(from, section);
      case EXTERNAL -> from.isMapping() ? section(from, section) : from.asBoolean();
      case ULIMIT ->
          from.isMapping()
              ? section(from, section)
              : from.integer() == 0 ? new RenderedMapping() : from.integer();
      case ENTRIES, POOLS -> entries(from, section);
      case THROTTLES -> throttles(from, section);
      case GPUS -> gpus(from, section);
      case PORTS -> ports(from, section);
      case MOUNTS -> mounts(from, section);
      case TMPFS -> lastPerKey(from.asList(), YamlCursor::text, line -> line.split(":", 2)[0]);
      case FILES -> files(from, section);
      case DEVICES -> devices(from, section);
      case ENV_FILES, RESOLVED -> List.of();
    };
  }

  static Number number(double value) {
    if (value == Math.rint(value) && Math.abs(value) < 1e18) return (long) value;
    return value;
  }

  private static boolean isZero(@Nullable Object value, ComposeValueType syntax) {
    if (value instanceof RenderedMapping mapping) {
      return mapping.fields().isEmpty()
          && (MAPPINGS_OF_NAMES.contains(syntax) || syntax.mergeRule() == MergeRule.PAIRS);
    }
    Object zero =
        syntax == ComposeValueType.SIZE ? "0" : syntax == ComposeValueType.DURATION ? "0s" : "";
    return value != null && List.of(zero, false, 0L, List.of()).contains(value);
  }

  private String context(YamlCursor from) {
    return BuildReader.isRemote(from.text()) ? from.text() : path(from);
  }

  private static RenderedMapping pairs(
      YamlCursor from, Function<YamlCursor, @Nullable String> reader) {
    var pairs = new RenderedMapping();
    from.asPairs().forEachField((name, value) -> pairs.with(name, reader.apply(value)));
    return pairs;
  }

  private List<String> words(YamlCursor line) {
    List<String> words = ShellWordSplitter.split(line);
    itemLimit.spend(line.location(), words.size());
    return words;
  }

  private List<String> hosts(YamlCursor all) {
    List<ExtraHost> hosts = DeviceAndHostSyntax.hosts(all);
    itemLimit.spend(all.location(), hosts.size());
    return hosts.stream().map(host -> host.getName() + "=" + host.getAddress()).sorted().toList();
  }

  private List<String> sshKeys(YamlCursor all) {
    List<String> keys = new ArrayList<>();
    all.asPairs().forEachField((id, file) -> keys.add(file.isNull() ? id : id + "=" + path(file)));
    return keys;
  }

  private List<RenderedMapping> entries(YamlCursor list, String section) {
    List<RenderedMapping> entries = new ArrayList<>();
    list.forEachItem(item -> entries.add(entry(item, section)));
    return entries;
  }

  // Compose capitalises these keys, but only in its JSON output.
  private List<RenderedMapping> throttles(YamlCursor list, String section) {
    List<RenderedMapping> throttles = new ArrayList<>();
    for (RenderedMapping entry : entries(list, section)) {
      var throttle = new RenderedMapping();
      entry
          .fields()
          .forEach((key, value) -> throttle.with(LOWER_CAMEL.to(UPPER_CAMEL, key), value));
      throttles.add(throttle);
    }
    return throttles;
  }

  private List<RenderedMapping> gpus(YamlCursor from, String section) {
    if (from.isText() && from.text().equals("all"))
      return List.of(new RenderedMapping().with("count", -1L));
    List<RenderedMapping> requests = new ArrayList<>();
    from.forEachItem(
        item -> {
          RenderedMapping request = section(item, section);
          if (item.find("count").isEmpty() && item.find("device_ids").isEmpty())
            request.with("count", -1L);
          requests.add(request);
        });
    return requests;
  }

  private List<RenderedMapping> devices(YamlCursor list, String section) {
    return lastPerKey(
        list,
        item -> {
          if (item.isMapping()) return section(item, section);
          Device device = DeviceAndHostSyntax.device(item);
          return new RenderedMapping()
              .withText("source", device.getSource())
              .withText("target", device.getTarget())
              .withText("permissions", device.getPermissions());
        },
        device -> device.text(device.has("target") ? "target" : "source"));
  }

  private List<RenderedMapping> files(YamlCursor list, String section) {
    boolean secret = section.endsWith("secrets");
    return lastPerKey(
        list,
        item -> {
          RenderedMapping file = entry(item, section);
          return secret ? file.withDefault("target", "/run/secrets/" + file.text("source")) : file;
        },
        file -> file.has("target") ? file.text("target") : "/" + file.text("source"));
  }

  private List<RenderedMapping> mounts(YamlCursor list, String section) {
    return lastPerKey(
        list,
        item -> VolumeLongSyntaxRenderer.render(item, section, this),
        mount -> mount.text("target"));
  }

  private List<RenderedMapping> ports(YamlCursor list, String section) {
    Map<String, RenderedMapping> ports = new LinkedHashMap<>();
    list.forEachItem(
        item -> {
          List<RenderedMapping> found =
              item.isMapping() ? List.of(longPort(item, section)) : shortPorts(item);
          found.forEach(port -> ports.put(portKey(port), port));
        });
    return List.copyOf(ports.values());
  }

  private static String portKey(RenderedMapping port) {
    String address = port.has("host_ip") ? port.text("host_ip") : "0.0.0.0";
    return Stream.of("published", "target", "protocol", "mode")
        .map(port::text)
        .collect(joining(" ", "", address));
  }

  private RenderedMapping longPort(YamlCursor item, String section) {
    item.required("target");
    RenderedMapping port = section(item, section);
    if (item.find("mode").isEmpty()) port.with("mode", "ingress");
    if (item.find("protocol").isEmpty()) port.with("protocol", "tcp");
    return port;
  }

  // Compose sorts the ports of a range as strings, not as numbers.
  private List<RenderedMapping> shortPorts(YamlCursor item) {
    List<ShortPortSyntax> lines = ShortPortSyntax.parse(item);
    itemLimit.spend(item.location(), lines.size());
    return lines.stream()
        .sorted(comparing(line -> Integer.toString(line.target())))
        .map(
            line ->
                new RenderedMapping()
                    .with("mode", "ingress")
                    .withText("host_ip", line.address())
                    .with("target", (long) line.target())
                    .withText("published", line.published())
                    .with("protocol", protocol(item, line.protocol())))
        .toList();
  }

  private static String protocol(YamlCursor at, String word) {
    return word.isEmpty()
        ? "tcp"
        : at.choice(word, Maps.asMap(Set.of("tcp", "udp", "sctp"), same -> same));
  }

  /** Renders one list item. A secret or config may be written as just the name of its source. */
  private RenderedMapping entry(YamlCursor item, String section) {
    boolean bare = item.isText() && ComposeSchema.keysIn(section).containsKey("source");
    return bare ? new RenderedMapping().with("source", item.text()) : section(item, section);
  }

  /**
   * Of two items for the same thing, such as mounts with one target, the later replaces the
   * earlier.
   */
  private static <T> List<T> lastPerKey(
      YamlCursor list, Function<YamlCursor, T> reader, Function<T, String> identity) {
    Map<String, T> entries = new LinkedHashMap<>();
    list.forEachItem(
        item -> {
          T entry = reader.apply(item);
          entries.put(identity.apply(entry), entry);
        });
    return List.copyOf(entries.values());
  }
}
