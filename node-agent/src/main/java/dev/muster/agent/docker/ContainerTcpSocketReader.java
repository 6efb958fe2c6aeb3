package dev.muster.agent.docker;

import static java.util.stream.Collectors.toCollection;

import dev.muster.agent.lifecycle.ObservedContainer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Reads a container's TCP sockets from /proc. Blocks. */
final class ContainerTcpSocketReader {
  private static final String LISTENING = "0A";
  // ESTABLISHED, SYN_RECV, FIN_WAIT1 (still sending) and CLOSE_WAIT (may still answer).
  private static final Set<String> BUSY = Set.of("01", "03", "04", "08");
  private static final Pattern LINE =
      Pattern.compile("\\s*\\d+: (\\p{XDigit}+):(\\p{XDigit}{4}) \\S+ (\\p{XDigit}{2}) .*");
  private static final Pattern LOOPBACK =
      Pattern.compile("(0{16}FFFF0000)?\\p{XDigit}{6}7F|0{24}01000000");

  private ContainerTcpSocketReader() {}

  /** Empty unless the process belongs to the container, which is not so with a remote engine. */
  static Optional<ObservedContainer.Sockets> read(Path process, String containerId) {
    try {
      if (!Files.readString(process.resolve("cgroup")).contains(containerId))
        return Optional.empty();
      List<String> lines = new ArrayList<>(Files.readAllLines(process.resolve("net/tcp")));
      if (Files.exists(process.resolve("net/tcp6")))
        lines.addAll(Files.readAllLines(process.resolve("net/tcp6")));
      Set<Integer> listening = ports(lines, LISTENING::equals);
      Set<Integer> inUse = ports(lines, BUSY::contains);
      inUse.retainAll(listening);
      return Optional.of(new ObservedContainer.Sockets(listening, inUse));
    } catch (IOException unreadable) {
      return Optional.empty();
    }
  }

  private static Set<Integer> ports(List<String> lines, Predicate<String> state) {
    return lines.stream()
        .map(LINE::matcher)
        .filter(
            line ->
                line.matches()
                    && state.test(line.group(3))
                    && !LOOPBACK.matcher(line.group(1)).matches())
        .map(line -> HexFormat.fromHexDigits(line.group(2)))
        .collect(toCollection(HashSet::new));
  }
}
