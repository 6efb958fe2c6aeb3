package dev.muster.lab;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The servers' log files, which are kept after the run. A failed test prints the lines that were
 * logged while it ran.
 */
final class ServerLogs {
  private static final int SHOWN_LINES = 60;

  private final Path folder;
  private final Map<Path, FileTail> tails = new LinkedHashMap<>();

  ServerLogs(Path folder) {
    this.folder = Unchecked.call(() -> Files.createDirectories(folder));
  }

  /** A log that is shown when a test fails. */
  Path shown(String name) {
    Path file = kept(name);
    tails.computeIfAbsent(file, FileTail::of);
    return file;
  }

  /** A log that is too noisy to show. */
  Path kept(String name) {
    return folder.resolve(name + ".log");
  }

  void beginTest() {
    tails.replaceAll((file, tail) -> FileTail.of(file));
  }

  String ofThisTest() {
    var text = new StringBuilder();
    for (FileTail tail : tails.values()) {
      List<String> lines = tail.read().lines().toList();
      if (lines.isEmpty()) continue;
      text.append("--- ").append(tail.file()).append('\n');
      lines.stream()
          .skip(Math.max(0, lines.size() - SHOWN_LINES))
          .forEach(line -> text.append(line).append('\n'));
    }
    return text.toString();
  }
}
