package dev.muster.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Reads and writes the home's list of gateway URLs. The first line is the owner's choice and is
 * kept; the other lines are updated as the cluster's managers change.
 */
public final class GatewayListFile {
  private static final Pattern ADDRESS = Pattern.compile("[\\w.:\\[\\]-]+:\\d{1,5}");

  private GatewayListFile() {}

  public static List<String> read(Path home) throws IOException {
    Path file = home.resolve("gateways");
    if (!Files.exists(file)) return List.of();
    return Files.readAllLines(file).stream()
        .map(String::strip)
        .filter(line -> !line.isEmpty())
        .toList();
  }

  /** The other gateways' addresses, as in "192.0.2.10:7377": all lines but the first. */
  public static List<String> others(Path home) throws IOException {
    return read(home).stream().skip(1).map(url -> url.replaceFirst("^https://", "")).toList();
  }

  public static void write(Path home, Stream<String> urls) throws IOException {
    String lines = urls.distinct().map(url -> url + "\n").collect(joining());
    DurableFiles.write(home.resolve("gateways"), lines.getBytes(UTF_8));
  }

  /** Replaces all lines but the first with the managers' addresses, such as "192.0.2.10:7377". */
  public static void update(Path home, List<String> addresses) throws IOException {
    List<String> old = read(home);
    if (old.isEmpty() || addresses.isEmpty() || (old.size() == 1 && addresses.size() == 1)) return;
    Stream<String> others =
        addresses.stream()
            .filter(ADDRESS.asMatchPredicate())
            .sorted()
            .map(address -> "https://" + address);
    List<String> updated = Stream.concat(Stream.of(old.get(0)), others).distinct().toList();
    if (!updated.equals(old)) write(home, updated.stream());
  }
}
