package dev.muster.benchmark;

import static java.util.stream.Collectors.joining;

import dev.muster.lab.Lab;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalInt;

/**
 * The benchmark's entry point: runs the selected measurements ("rows") in one lab, and prints their
 * tables.
 */
public final class Benchmark {
  private static final int FAILED = 1;
  private static final int BAD_USAGE = 2;

  /** The manager's row restarts it, and so comes after all that want it warm. */
  private static final List<Row> ROWS =
      List.of(
          new Row("start-one", 7, StartBenchmark::one),
          new Row("crash", 5, CrashBenchmark::measure),
          new Row("update", 2, UpdateBenchmark::measure),
          new Row("start-60", 3, StartBenchmark::many),
          new Row("agent", 3, FootprintBenchmark::ofAgents),
          new Row("ingress", 3, IngressBenchmark::measure),
          new Row("encryption", 7, EncryptionBenchmark::measure),
          new Row("client", 7, CliBenchmark::measure),
          new Row("cut", 2, HostLossBenchmark::measure),
          new Row("manager", 3, FootprintBenchmark::ofManager));

  private record Row(String name, int rounds, Measurement measurement) {}

  private interface Measurement {
    List<ResultTable> take(BenchmarkEnvironment arena, int rounds);
  }

  /** What a command line asks for. Without a number, each row has its own. */
  private record Request(List<Row> rows, OptionalInt rounds, WorkloadNetwork network) {
    static Request parse(List<String> arguments) {
      List<String> names = new ArrayList<>();
      OptionalInt rounds = OptionalInt.empty();
      WorkloadNetwork network = WorkloadNetwork.OWN;
      for (Iterator<String> words = arguments.iterator(); words.hasNext(); ) {
        String word = words.next();
        if (word.equals("--rounds")) rounds = count(words.hasNext() ? words.next() : "");
        else if (word.equals("--default-bridge")) network = WorkloadNetwork.DEFAULT_BRIDGE;
        else if (ROWS.stream().anyMatch(row -> row.name().equals(word))) names.add(word);
        else throw new IllegalArgumentException("there is no row '" + word + "'");
      }
      return new Request(
          ROWS.stream().filter(row -> names.isEmpty() || names.contains(row.name())).toList(),
          rounds,
          network);
    }

    private static OptionalInt count(String word) {
      if (word.matches("[1-9]\\d{0,2}")) return OptionalInt.of(Integer.parseInt(word));
      throw new IllegalArgumentException("--rounds takes a number from 1 to 999");
    }
  }

  private Benchmark() {}

  public static void main(String[] arguments) {
    Request request;
    try {
      request = Request.parse(List.of(arguments));
    } catch (IllegalArgumentException bad) {
      System.err.println("error: " + bad.getMessage());
      System.err.println("usage: scripts/benchmark [--rounds N] [--default-bridge] [ROW...]");
      System.err.println("rows: " + ROWS.stream().map(Row::name).collect(joining(" ")));
      System.exit(BAD_USAGE);
      return;
    }
    try (Lab lab = Lab.open();
        BenchmarkEnvironment arena = new BenchmarkEnvironment(lab, request.network())) {
      for (Row row : request.rows()) run(row, arena, request.rounds().orElse(row.rounds()));
    } catch (RuntimeException | AssertionError failure) {
      // What a failed row leaves on the hosts would spoil the later ones.
      failure.printStackTrace();
      System.err.println("The servers' logs are in system-tests/target/muster-lab-*.");
      System.exit(FAILED);
    }
  }

  private static void run(Row row, BenchmarkEnvironment arena, int rounds) {
    Instant began = Instant.now();
    double busy = IdleCpuWaiter.await();
    row.measurement().take(arena, rounds).forEach(System.out::println);
    System.err.printf(
        "(%s took %d s, and began with %.2f cores busy)%n%n",
        row.name(), Duration.between(began, Instant.now()).toSeconds(), busy);
  }
}
