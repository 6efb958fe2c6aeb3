package dev.muster.benchmark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * Waits until the machine is nearly idle, because contestants keep cleaning up long after a large
 * measurement.
 */
final class IdleCpuWaiter {
  private static final Duration LOOK = Duration.ofSeconds(2);
  private static final int MOST_LOOKS = 60;
  private static final double BUSY_CORES = 0.4;
  private static final int TICKS_IN_SECOND = 100;

  /** In the first line of /proc/stat: user, nice, system, both interrupts, and steal. */
  private static final List<Integer> BUSY_FIELDS = List.of(1, 2, 3, 6, 7, 8);

  private IdleCpuWaiter() {}

  /** Gives how many cores were still busy when it returned or gave up. */
  static double await() {
    double cores = busyCores();
    for (int look = 1; look < MOST_LOOKS && cores > BUSY_CORES; look++) cores = busyCores();
    return cores;
  }

  private static double busyCores() {
    long before = busyTicks();
    BenchmarkWaits.pause(LOOK);
    return (double) (busyTicks() - before) / TICKS_IN_SECOND / LOOK.toSeconds();
  }

  private static long busyTicks() {
    try {
      String[] fields = Files.readAllLines(Path.of("/proc/stat")).get(0).split(" +", -1);
      return BUSY_FIELDS.stream().mapToLong(field -> Long.parseLong(fields[field])).sum();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
