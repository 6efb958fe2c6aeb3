package dev.muster.benchmark;

import static dev.muster.benchmark.PeerSettings.DEFAULT;
import static dev.muster.benchmark.PeerSettings.TUNED;

import dev.muster.lab.Cluster;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures the servers' memory and CPU use while they only keep tasks running, and a manager's
 * restart time. Swarm is left out, because its share of dockerd cannot be measured.
 */
final class FootprintBenchmark {
  private static final int TASKS = 50;

  /** Holds one of each of the agent's regular chores. */
  private static final Duration WINDOW = Duration.ofSeconds(10);

  private FootprintBenchmark() {}

  static List<ResultTable> ofAgents(BenchmarkEnvironment arena, int rounds) {
    MusterContestant muster = arena.muster();
    Map<String, ProcessUsage> agents = new LinkedHashMap<>();
    agents.put(muster.name(), new ProcessUsage(muster.process(arena.worker())));
    for (NomadContestant nomad : List.of(arena.nomad(DEFAULT), arena.nomad(TUNED)))
      agents.put(nomad.name(), new ProcessUsage(nomad.process(arena.otherWorker())));
    List<ContestantWorkload> entries =
        List.of(
            new ContestantWorkload(muster, arena.newWorkload(TASKS).on(arena.worker())),
            new ContestantWorkload(
                arena.nomad(TUNED), arena.newWorkload(TASKS).on(arena.otherWorker())),
            new ContestantWorkload(
                arena.nomad(DEFAULT), arena.newWorkload(TASKS).on(arena.otherWorker())));
    entries.forEach(arena::start);
    entries.forEach(ContestantWorkload::awaitSettled);

    String of = "A worker's agent with " + TASKS + " tasks: ";
    String peer = arena.nomad(DEFAULT).name();
    var resident =
        new ResultTable(of + "resident MB")
            .against(peer)
            .target(muster.name(), PerformanceTarget.atMost(100));
    var whole = new ResultTable(of + "MB with its helper processes").against(peer);
    var idle =
        new ResultTable(of + "% of a core when idle, with its helper processes")
            .against(peer)
            .target(muster.name(), PerformanceTarget.atMost(1));
    for (int round = 0; round < rounds; round++) {
      Map<String, Long> before = new HashMap<>();
      agents.forEach((name, usage) -> before.put(name, usage.processorMillis()));
      WallClockTime began = WallClockTime.now();
      BenchmarkWaits.pause(WINDOW);
      agents.forEach(
          (name, usage) -> {
            long spent = usage.processorMillis() - before.get(name);
            idle.add(name, 100 * spent / began.millisTo(WallClockTime.now()));
          });
      agents.forEach((name, usage) -> resident.add(name, usage.residentMegabytes()));
      agents.forEach((name, usage) -> whole.add(name, usage.megabytesWithHelpers()));
    }
    arena.clear(entries);
    return List.of(resident, whole, idle);
  }

  static List<ResultTable> ofManager(BenchmarkEnvironment arena, int rounds) {
    String first = "the process that started them";
    String restarted = "after a restart";
    String of = "`muster up` with " + TASKS + " tasks on its own host: ";
    var resident =
        new ResultTable(of + "resident MB")
            .target(first, PerformanceTarget.atMost(350))
            .target(restarted, PerformanceTarget.atMost(350));
    var ready =
        new ResultTable(of + "ms until ready").target(restarted, PerformanceTarget.atMost(5000));
    Cluster manager = arena.muster().manager();
    var entry =
        new ContestantWorkload(arena.muster(), arena.newWorkload(TASKS).on(arena.managerHost()));
    arena.start(entry);
    entry.awaitSettled();
    resident.add(first, new ProcessUsage(manager.server()).residentMegabytes());

    for (int round = 0; round < rounds; round++) {
      manager.server().terminate().succeeded();
      WallClockTime launched = WallClockTime.now();
      manager.resume();
      ready.add(restarted, launched.millisTo(WallClockTime.now()));
      arena.muster().awaitNodes();
      entry.awaitSettled();
      resident.add(restarted, new ProcessUsage(manager.server()).residentMegabytes());
    }
    arena.clear(List.of(entry));
    return List.of(resident, ready);
  }
}
