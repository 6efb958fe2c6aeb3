package dev.muster.benchmark;

import static dev.muster.benchmark.PeerSettings.DEFAULT;
import static dev.muster.benchmark.PeerSettings.TUNED;

import java.util.List;

/**
 * Measures a rolling update of one container at a time, from the API call to the last new
 * container's start.
 */
final class UpdateBenchmark {
  private static final int REPLICAS = 6;
  private static final String UNWATCHED = ", no monitor";

  private UpdateBenchmark() {}

  static List<ResultTable> measure(BenchmarkEnvironment arena, int rounds) {
    MusterContestant muster = arena.muster();
    var table =
        new ResultTable("Rolling update of " + REPLICAS + ", ms")
            .against(arena.swarm(DEFAULT).name())
            .target(muster.name(), PerformanceTarget.ratioAtMost(0.9))
            .target(muster.name() + UNWATCHED, PerformanceTarget.ratioAtMost(0.35));
    var slow = new ContestantWorkload(arena.nomad(DEFAULT), arena.newWorkload(REPLICAS));
    List<ContestantWorkload> entries =
        List.of(
            new ContestantWorkload(arena.swarm(DEFAULT), arena.newWorkload(REPLICAS)),
            new ContestantWorkload(muster, arena.newWorkload(REPLICAS)),
            slow,
            new ContestantWorkload(arena.swarm(TUNED), arena.newWorkload(REPLICAS).unwatched()),
            new ContestantWorkload(muster, arena.newWorkload(REPLICAS).unwatched()),
            new ContestantWorkload(arena.nomad(TUNED), arena.newWorkload(REPLICAS).unwatched()));
    arena.establish(entries);

    for (int version = 1; version <= rounds; version++) {
      for (ContestantWorkload entry : entries) {
        // It takes a minute, nearly all of it on timers that another round would only repeat.
        if (entry.equals(slow) && version > 1) continue;
        Contestant contestant = entry.contestant();
        Workload running = entry.workload().inVersion(version);
        contestant.awaitSettled(running);
        table.add(
            contestant.name() + (running.watched() ? "" : UNWATCHED),
            arena.millisToStart(
                new ContestantWorkload(contestant, running.inVersion(version + 1))));
        BenchmarkWaits.forRest();
      }
    }
    arena.clear(entries);
    return List.of(table);
  }
}
