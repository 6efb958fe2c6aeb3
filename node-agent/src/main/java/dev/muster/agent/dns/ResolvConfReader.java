package dev.muster.agent.dns;

import dev.muster.rules.Subnet;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads the host's own name servers from resolv.conf. Both methods block. */
public final class ResolvConfReader {
  private ResolvConfReader() {}

  public static List<String> all() {
    return read(Path.of("/etc/resolv.conf"));
  }

  /**
   * A name server that a container can reach. If the host uses systemd-resolved on loopback, this
   * is one of its upstream servers.
   */
  public static Optional<String> reachable() {
    return Stream.concat(all().stream(), read(Path.of("/run/systemd/resolve/resolv.conf")).stream())
        .filter(server -> Subnet.address(server).isPresent() && !server.startsWith("127."))
        .findFirst();
  }

  private static List<String> read(Path file) {
    try {
      return Files.readAllLines(file, StandardCharsets.ISO_8859_1).stream()
          .map(line -> List.of(line.strip().split("\\s+", -1)))
          .filter(words -> words.size() > 1 && words.get(0).equals("nameserver"))
          .map(words -> words.get(1))
          .toList();
    } catch (IOException none) {
      return List.of();
    }
  }
}
