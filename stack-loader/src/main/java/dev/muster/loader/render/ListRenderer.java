package dev.muster.loader.render;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.common.base.CaseFormat;
import com.google.common.collect.Maps;
import dev.muster.api.v1.Device;
import dev.muster.api.v1.ExtraHost;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.schema.ComposeSchema;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.values.ShellWordSplitter;
import dev.muster.loader.values.ShortPortSyntax;
import dev.muster.loader.values.ShortSyntax;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Renders list values in their long syntax. Of two items for the same thing, such as mounts with
 * one target, the later replaces the earlier.
 */
final class ListRenderer {
  private static final int MAX_ITEMS = 200_000;

  private final ValueRenderer renderer;
  private final ExpansionLimit itemLimit =
      new ExpansionLimit(
          MAX_ITEMS,
          "the stack has more than " + MAX_ITEMS + " ports, hosts and words of commands");

  ListRenderer(ValueRenderer renderer) {
    this.renderer = renderer;
  }

  List<String> words(ConfigValue line) {
    List<String> words = line.isText() ? ShellWordSplitter.split(line) : line.texts();
    itemLimit.spend(line.location(), words.size());
    return words;
  }

  List<String> paths(ConfigValue list) {
    return lastPerKey(
        list.normalized(KeyDefinition.MergeRule.LIST),
        item -> renderer.path(item.text(), item.location()),
        path -> path);
  }

  List<String> tmpfs(ConfigValue list) {
    return lastPerKey(
        list.normalized(KeyDefinition.MergeRule.LIST),
        ConfigValue::text,
        line -> line.split(":", 2)[0]);
  }

  List<String> hosts(ConfigValue all) {
    List<ExtraHost> hosts = ShortSyntax.hosts(all);
    itemLimit.spend(all.location(), hosts.size());
    return hosts.stream().map(host -> host.getName() + "=" + host.getAddress()).sorted().toList();
  }

  List<String> sshKeys(ConfigValue all) {
    List<String> keys = new ArrayList<>();
    all.normalized(KeyDefinition.MergeRule.PAIRS)
        .forEachField(
            (id, path) ->
                keys.add(
                    path.isNull() ? id : id + "=" + renderer.path(path.text(), path.location())));
    return keys;
  }

  List<RenderedMapping> entries(ConfigValue list, String section) {
    List<RenderedMapping> entries = new ArrayList<>();
    list.forEachItem(item -> entries.add(entry(item, section)));
    return entries;
  }

  // Compose capitalises these keys, but only in its JSON output.
  List<RenderedMapping> throttles(ConfigValue list, String section) {
    List<RenderedMapping> throttles = new ArrayList<>();
    for (RenderedMapping entry : entries(list, section)) {
      var throttle = new RenderedMapping();
      entry
          .fields()
          .forEach(
              (key, value) ->
                  throttle.with(CaseFormat.LOWER_CAMEL.to(CaseFormat.UPPER_CAMEL, key), value));
      throttles.add(throttle);
    }
    return throttles;
  }

  List<RenderedMapping> gpus(ConfigValue from, String section) {
    boolean all = from.isText() && from.text().equals("all");
    List<RenderedMapping> requests = new ArrayList<>();
    if (all) return List.of(new RenderedMapping().with("count", -1L));
    from.forEachItem(
        item -> {
          RenderedMapping request = renderer.section(item, section);
          if (item.find("count").isEmpty() && item.find("device_ids").isEmpty())
            request.with("count", -1L);
          requests.add(request);
        });
    return requests;
  }

  List<RenderedMapping> devices(ConfigValue list, String section) {
    return lastPerKey(
        list,
        item -> {
          if (item.isMapping()) return renderer.section(item, section);
          Device device = ShortSyntax.device(item);
          return new RenderedMapping()
              .withText("source", device.getSource())
              .withText("target", device.getTarget())
              .withText("permissions", device.getPermissions());
        },
        device -> device.text(device.has("target") ? "target" : "source"));
  }

  List<RenderedMapping> files(ConfigValue list, String section) {
    boolean secret = section.endsWith("secrets");
    return lastPerKey(
        list,
        item -> {
          RenderedMapping file = entry(item, section);
          return secret ? file.withDefault("target", "/run/secrets/" + file.text("source")) : file;
        },
        file -> file.has("target") ? file.text("target") : "/" + file.text("source"));
  }

  List<RenderedMapping> mounts(ConfigValue list, String section) {
    return lastPerKey(
        list, item -> MountRenderer.render(item, section, renderer), mount -> mount.text("target"));
  }

  List<RenderedMapping> ports(ConfigValue list, String section) {
    Map<String, RenderedMapping> ports = new LinkedHashMap<>();
    list.forEachItem(
        item -> {
          for (RenderedMapping port :
              item.isMapping() ? List.of(longPort(item, section)) : shortPorts(item)) {
            String address = port.has("host_ip") ? port.text("host_ip") : "0.0.0.0";
            ports.put(
                Stream.of("published", "target", "protocol", "mode")
                    .map(port::text)
                    .collect(joining(" ", "", address)),
                port);
          }
        });
    return List.copyOf(ports.values());
  }

  private RenderedMapping longPort(ConfigValue item, String section) {
    item.required("target");
    RenderedMapping port = renderer.section(item, section);
    if (item.find("mode").isEmpty()) port.with("mode", "ingress");
    if (item.find("protocol").isEmpty()) port.with("protocol", "tcp");
    return port;
  }

  // Compose sorts the ports of a range as strings, not as numbers.
  private List<RenderedMapping> shortPorts(ConfigValue item) {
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

  private static String protocol(ConfigValue at, String word) {
    return word.isEmpty()
        ? "tcp"
        : at.choice(word, Maps.asMap(Set.of("tcp", "udp", "sctp"), same -> same));
  }

  /** Renders one list item. A secret or config may be written as just the name of its source. */
  private RenderedMapping entry(ConfigValue item, String section) {
    boolean bare = item.isText() && ComposeSchema.keysIn(section).containsKey("source");
    return bare
        ? new RenderedMapping().with("source", item.text())
        : renderer.section(item, section);
  }

  private static <T> List<T> lastPerKey(
      ConfigValue list, Function<ConfigValue, T> reader, Function<T, String> identity) {
    Map<String, T> entries = new LinkedHashMap<>();
    list.forEachItem(
        item -> {
          T entry = reader.apply(item);
          entries.put(identity.apply(entry), entry);
        });
    return List.copyOf(entries.values());
  }
}
