package dev.muster.simulation;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * The simulation's entry point, which {@code scripts/simulate} starts. It runs many seeds, or
 * prints the trace of one.
 */
public final class Seeds {
  private static final int MOST_FAILURES = 20;
  private static final int PROGRESS_EVERY = 5_000;

  private final Map<String, Long> counts = new TreeMap<>();
  private final Consumer<String> failures;
  private long failed;
  private long done;
  private long steps;
  private long millis;

  /** Each failure is told in one line, which names its seed. */
  Seeds(Consumer<String> failures) {
    this.failures = failures;
  }

  /**
   * Takes one seed to trace; or the first seed, how many to run and, if not the usual number, after
   * how many failures to stop.
   */
  public static void main(String[] arguments) {
    if (!String.join(" ", arguments).matches("\\d{1,18}( [1-9]\\d{0,17}){0,2}")) {
      System.err.println("usage: scripts/simulate FIRST COUNT | SEED | --planted");
      System.exit(2);
    }
    long first = Long.parseLong(arguments[0]);
    var seeds = new Seeds(System.out::println);
    long mostFailures = arguments.length > 2 ? Long.parseLong(arguments[2]) : MOST_FAILURES;
    if (arguments.length == 1) seeds.run(first, Optional.of(System.out::println));
    else seeds.runAndSumUp(first, Long.parseLong(arguments[1]), mostFailures);

    System.exit(seeds.failed == 0 ? 0 : 1);
  }

  /** How often each thing has happened in all the runs. */
  Map<String, Long> counts() {
    return counts;
  }

  void run(long seed, Optional<Consumer<String>> reader) {
    var simulation = new Simulation(seed, reader);
    try {
      simulation.run();
    } catch (AssertionError | RuntimeException e) {
      String cause =
          e instanceof InvariantViolation ? e.getMessage() : e + " at " + e.getStackTrace()[0];
      failed++;
      failures.accept(
          "seed %d failed at %d ms: %s"
              .formatted(seed, simulation.time.millis(), cause.replaceAll("\\s+", " ")));
    }
    done++;
    steps += simulation.time.stepsTaken();
    millis += simulation.time.millis();
    simulation.trace.counts().forEach((what, count) -> counts.merge(what, count, Long::sum));
  }

  private void runAndSumUp(long first, long count, long mostFailures) {
    while (done < count && failed < mostFailures) {
      run(first + done, Optional.empty());
      if (done % PROGRESS_EVERY == 0) System.err.println(summary());
    }
    counts.forEach((what, times) -> System.out.printf(Locale.ROOT, "%,13d %s%n", times, what));
    System.out.println(summary());
  }

  private String summary() {
    return String.format(
        Locale.ROOT,
        "%,d seeds, %d failed: %,d steps, %,d simulated minutes, %,d s of processor time",
        done,
        failed,
        steps,
        Duration.ofMillis(millis).toMinutes(),
        ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO).toSeconds());
  }
}
