package dev.muster.loader;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** Generates a valid stack from a seed, as maps and lists. */
final class RandomStack {
  private static final List<String> PIECES =
      List.of(
          "a", " ", "\n", "\t", "$$", "#", ": ", "- ", "'", "\"", "\\", "=", "no", "1.10", "22:22",
          "~", "日本", "😀", "é", "{", "*");

  private final Random random;

  RandomStack(long seed) {
    this.random = new Random(seed);
  }

  /** Stacks of one seed differ only in spelling. */
  Map<String, Object> make(boolean longForms) {
    Map<String, Object> services = new TreeMap<>();
    for (int count = 1 + random.nextInt(4); services.size() < count; ) {
      services.put("s" + services.size(), service(List.copyOf(services.keySet()), longForms));
    }
    return Map.of(
        "services", services,
        "networks", Map.of("back", Map.of("internal", true)),
        "volumes", Map.of("data", Map.of()),
        "configs", Map.of("site", Map.of("content", "a" + text())));
  }

  private Map<String, Object> service(List<String> earlier, boolean longForms) {
    int port = 1 + random.nextInt(65_535);
    int seconds = random.nextInt(120);
    String value = text();
    Map<String, Object> keys = new TreeMap<>();
    Map<String, List<?>> spellings = new TreeMap<>();
    spellings.put("command", List.of("a 'b c'", List.of("a", "b c")));
    spellings.put("entrypoint", Collections.nCopies(2, List.of(text(), text())));
    spellings.put("environment", List.of(List.of("A=" + value), Map.of("A", value)));
    spellings.put("labels", List.of(List.of("a.b=" + value, "c"), Map.of("a.b", value, "c", "")));
    spellings.put(
        "ports",
        List.of(
            List.of(port + ":53/udp"),
            List.of(Map.of("target", 53, "published", port, "protocol", "udp"))));
    spellings.put(
        "volumes",
        List.of(
            List.of("data:/d:ro"),
            List.of(
                Map.of("type", "volume", "source", "data", "target", "/d/", "read_only", true))));
    spellings.put(
        "configs", List.of(List.of("site"), List.of(Map.of("source", "site", "target", "/site"))));
    spellings.put("networks", List.of(List.of("back"), Map.of("back", Map.of())));
    spellings.put(
        "cap_add", List.of(List.of("kill", "CHOWN"), List.of("CAP_CHOWN", "KILL", "KILL")));
    spellings.put("dns", List.of("::1", List.of("0::1")));
    spellings.put(
        "extra_hosts",
        List.of(List.of("b:10.0.0.1", "a=::1"), Map.of("a", "[::1]", "b", "10.0.0.1")));
    spellings.put(
        "ulimits",
        List.of(Map.of("nofile", port), Map.of("nofile", Map.of("soft", port, "hard", port))));
    spellings.put("shm_size", List.of(port + "k", port * 1024));
    spellings.put(
        "stop_grace_period", List.of(seconds + "s", seconds / 60 + "m" + seconds % 60 + "s"));
    spellings.put(
        "healthcheck", List.of(Map.of("test", value), Map.of("test", List.of("CMD-SHELL", value))));
    spellings.put(
        "depends_on",
        List.of(
            earlier,
            new TreeMap<>(Maps.toMap(earlier, name -> Map.of("condition", "service_started")))));
    spellings.forEach(
        (key, both) -> {
          if (random.nextBoolean()) keys.put(key, both.get(longForms ? 1 : 0));
        });
    keys.put("image", "web:" + port);
    return keys;
  }

  private String text() {
    return random
        .ints(random.nextInt(5), 0, PIECES.size())
        .mapToObj(PIECES::get)
        .collect(joining());
  }
}
