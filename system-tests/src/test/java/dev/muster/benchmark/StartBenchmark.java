package dev.muster.benchmark;

import static dev.muster.benchmark.PeerSettings.DEFAULT;
import static dev.muster.benchmark.PeerSettings.TUNED;

import java.util.List;

/**
 * Measures the time from an API call to started containers. Swarm has no setting that affects this,
 * so it is not tuned.
 */
final class StartBenchmark {
  private static final int MANY = 60;

  private StartBenchmark() {}

  static List<ResultTable> one(BenchmarkEnvironment arena, int rounds) {
    ResultTable table = table(arena, "API call to one container started, ms", 1.10);
    List<Contestant> contestants = contestants(arena);
    contestants.forEach(contestant -> warmUp(arena, contestant));
    var steps = new ResultTable("Where that time goes, ms");
    for (int round = 0; round < rounds; round++) {
      for (Contestant contestant : contestants) {
        ContestantWorkload entry = single(arena, contestant);
        contestant.awaitNodes();
        WallClockTime called = WallClockTime.now();
        entry.deploy();
        WallClockTime answered = WallClockTime.now();
        WallClockTime started = arena.engines().awaitStarts(entry.workload(), called, 1);
        WallClockTime created = arena.engines().time(entry.workload(), "create", 0);
        arena.clear(List.of(entry));
        table.add(contestant.name(), called.millisTo(started));
        if (contestant instanceof MusterContestant) {
          steps.add("Muster: call to answer", called.millisTo(answered));
          steps.add("Muster: answer to created", answered.millisTo(created));
          steps.add("Muster: created to started", created.millisTo(started));
        } else if (contestant instanceof BareEnginesContestant bare) {
          steps.add("bare engines: a tag's digest, apart", bare.millisToResolve(arena.worker()));
          steps.add("bare engines: call to created", called.millisTo(created));
          steps.add("bare engines: created to started", created.millisTo(started));
        }
      }
    }
    return List.of(table, steps);
  }

  static List<ResultTable> many(BenchmarkEnvironment arena, int rounds) {
    ResultTable table =
        table(arena, "API call to " + MANY + " containers on three hosts, ms", 1.10);
    List<Contestant> contestants = contestants(arena);
    for (int round = 0; round < rounds; round++) {
      for (Contestant contestant : contestants) {
        // Its helper processes make it the slowest by far, and the tuned one is the peer to beat.
        if (contestant.equals(arena.nomad(DEFAULT)) && round > 0) continue;
        table.add(
            contestant.name(),
            millis(arena, new ContestantWorkload(contestant, arena.newWorkload(MANY))));
      }
    }
    return List.of(table);
  }

  /** On a worker, so that the order has to cross the network. */
  static ContestantWorkload single(BenchmarkEnvironment arena, Contestant contestant) {
    return new ContestantWorkload(contestant, arena.newWorkload(1).on(arena.worker()));
  }

  static double millisForOne(BenchmarkEnvironment arena, Contestant contestant) {
    return millis(arena, single(arena, contestant));
  }

  private static void warmUp(BenchmarkEnvironment arena, Contestant contestant) {
    var unused = millisForOne(arena, contestant);
  }

  private static double millis(BenchmarkEnvironment arena, ContestantWorkload entry) {
    double millis = arena.millisToStart(entry);
    arena.clear(List.of(entry));
    return millis;
  }

  private static List<Contestant> contestants(BenchmarkEnvironment arena) {
    return List.of(
        arena.bare(),
        arena.muster(),
        arena.swarm(DEFAULT),
        arena.nomad(DEFAULT),
        arena.nomad(TUNED));
  }

  private static ResultTable table(BenchmarkEnvironment arena, String title, double target) {
    return new ResultTable(title)
        .against(arena.bare().name())
        .target(arena.muster().name(), PerformanceTarget.ratioAtMost(target));
  }
}
