package dev.muster.benchmark;

import dev.muster.lab.RunningCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** A server process's memory and CPU use, read from /proc. A megabyte here is 2^20 bytes. */
record ProcessUsage(RunningCommand server) {
  private static final int MILLIS_IN_TICK = 10;

  /** In /proc/PID/stat after the name: user and system time, its own and its ended children's. */
  private static final int FIRST_TIME = 11;

  private static final int TIMES = 4;

  double residentMegabytes() {
    return megabytes(server.pid(), "Rss:");
  }

  /** Adds the pages that its descendants have written and share with no one. */
  double megabytesWithHelpers() {
    return megabytes(server.pid(), "Rss:")
        + helpers().mapToDouble(pid -> megabytes(pid, "Private_Dirty:")).sum();
  }

  /** With all its descendants, living or ended. */
  long processorMillis() {
    return Stream.concat(Stream.of(server.pid()), helpers()).mapToLong(ProcessUsage::ticks).sum()
        * MILLIS_IN_TICK;
  }

  private Stream<Long> helpers() {
    return ProcessHandle.of(server.pid()).orElseThrow().descendants().map(ProcessHandle::pid);
  }

  private static double megabytes(long pid, String field) {
    return lines(pid, "smaps_rollup").stream()
        .filter(line -> line.startsWith(field))
        .mapToDouble(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024.0)
        .sum();
  }

  private static long ticks(long pid) {
    return lines(pid, "stat").stream()
        .map(line -> line.substring(line.lastIndexOf(')') + 2).split(" ", -1))
        .flatMap(fields -> Arrays.stream(fields, FIRST_TIME, FIRST_TIME + TIMES))
        .mapToLong(Long::parseLong)
        .sum();
  }

  private static List<String> lines(long pid, String file) {
    try {
      return Files.readAllLines(Path.of("/proc", Long.toString(pid), file));
    } catch (IOException ended) {
      return List.of();
    }
  }
}
