package dev.muster.loader.spec;

import static dev.muster.api.v1.Protocol.PROTOCOL_TCP;
import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_HOST;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_INGRESS;
import static dev.muster.rules.InputLimits.PORTS_PER_SERVICE;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.Protocol;
import dev.muster.api.v1.PublishMode;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.values.ShortPortSyntax;
import dev.muster.loader.values.ShortPortSyntax.Range;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.PublishedPorts;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Reads one service's published ports. */
final class PortReader {
  private static final Map<String, Protocol> PROTOCOLS =
      Map.of("tcp", PROTOCOL_TCP, "udp", PROTOCOL_UDP);
  private static final Map<String, PublishMode> MODES =
      Map.of("ingress", PUBLISH_MODE_INGRESS, "host", PUBLISH_MODE_HOST);

  private static final Range AUTOMATIC = new Range(0, 0);
  private static final String TOO_MANY =
      "a service may publish at most " + PORTS_PER_SERVICE + " ports";

  private record Entry(Port port, SourceLocation location) {}

  private final Map<String, Entry> ports = new LinkedHashMap<>();
  // Duplicates count too. The budget is several times the limit on ports, because each later file
  // may repeat them all.
  private final ExpansionLimit entryLimit = new ExpansionLimit(8L * PORTS_PER_SERVICE, TOO_MANY);

  private PortReader() {}

  static List<Port> read(YamlCursor list) {
    var reader = new PortReader();
    list.forEachItem(
        entry -> {
          if (entry.isMapping()) reader.longForm(entry);
          else reader.shortForm(entry);
        });
    if (reader.ports.size() > PORTS_PER_SERVICE) {
      throw new ExpansionLimit.Exceeded(list.location(), TOO_MANY);
    }
    return reader.ports.values().stream().map(Entry::port).toList();
  }

  private void shortForm(YamlCursor entry) {
    for (ShortPortSyntax line : ShortPortSyntax.parse(entry)) {
      var port = Port.newBuilder().setHostIp(line.address());
      if (!line.protocol().isEmpty()) port.setProtocol(protocol(entry, line.protocol()));
      add(entry, port, published(entry, line.published()), line.target());
    }
  }

  private void longForm(YamlCursor entry) {
    var port = Port.newBuilder();
    entry.readUnlessEmpty(
        "protocol", protocol -> port.setProtocol(protocol(protocol, protocol.text())));
    entry.readUnlessEmpty("mode", mode -> port.setMode(mode.choice(MODES)));
    entry.read("host_ip", ip -> port.setHostIp(ShortPortSyntax.address(ip, ip.text())));
    Range published =
        entry.find("published").map(given -> published(given, given.text())).orElse(AUTOMATIC);
    YamlCursor target = entry.required("target");
    Range targets = Range.of(target, target.text());
    if (targets.size() > 1) throw target.invalid("only the short form takes a range of targets");
    add(entry, port, published, targets.first());
  }

  private void add(YamlCursor entry, Port.Builder port, Range published, int target) {
    entryLimit.spend(entry.location(), 1);
    port.setTarget(target)
        .setPublished(published.first())
        .setPublishedEnd(published.size() == 1 ? 0 : published.last());
    // As in the Compose Specification, a later entry replaces an earlier entry that differs only in
    // mode.
    var added = new Entry(port.build(), entry.location());
    Entry earlier = ports.put(portKey(added.port), added);
    if (earlier != null
        && earlier.location.file().equals(added.location.file())
        && PublishedPorts.hostMode(earlier.port) != PublishedPorts.hostMode(added.port)) {
      String replaced = PublishedPorts.describe(earlier.port);
      entry.warn("replaces " + replaced + " on line " + earlier.location.line());
    }
  }

  private static String portKey(Port port) {
    Port.Builder plain = port.toBuilder().clearMode();
    if (port.getHostIp().equals("0.0.0.0")) plain.clearHostIp();
    return PublishedPorts.describe(plain.build());
  }

  private static Range published(YamlCursor at, String text) {
    return text.isEmpty() || text.equals("0") ? AUTOMATIC : Range.of(at, text);
  }

  private static Protocol protocol(YamlCursor at, String word) {
    return at.choice(word.toLowerCase(Locale.ROOT), PROTOCOLS);
  }
}
