package dev.muster.benchmark;

import static dev.muster.benchmark.PeerSettings.DEFAULT;
import static dev.muster.benchmark.PeerSettings.TUNED;

import dev.muster.lab.Host;
import java.util.List;

/**
 * Measures the time from disconnecting a worker to the start of its container's replacement on
 * another host.
 */
final class HostLossBenchmark {
  private static final int ONE_ON_EACH_HOST = 3;

  private HostLossBenchmark() {}

  static List<ResultTable> measure(BenchmarkEnvironment arena, int rounds) {
    var table =
        new ResultTable("Host cut off to replacement, ms")
            .against(arena.swarm(DEFAULT).name())
            .target(arena.muster().name(), PerformanceTarget.ratioAtMost(0.45));
    List<Contestant> defaults = List.of(arena.muster(), arena.swarm(DEFAULT), arena.nomad(DEFAULT));
    List<Contestant> tuned = List.of(arena.swarm(TUNED), arena.nomad(TUNED));
    arena.muster().awaitSeasonedLeader();
    for (int round = 0; round < rounds; round++) cut(arena, round, defaults, table);
    arena.swarm(TUNED).setHeartbeat();
    for (int round = 0; round < rounds; round++) cut(arena, round, tuned, table);
    arena.swarm(DEFAULT).setHeartbeat();
    return List.of(table);
  }

  /** One cut serves several contestants, who spend nearly all of it waiting. */
  private static void cut(
      BenchmarkEnvironment arena, int round, List<Contestant> contestants, ResultTable table) {
    Host victim = round % 2 == 0 ? arena.worker() : arena.otherWorker();
    List<ContestantWorkload> entries =
        contestants.stream()
            .map(
                each ->
                    new ContestantWorkload(each, arena.newWorkload(ONE_ON_EACH_HOST).unwatched()))
            .toList();
    arena.establish(entries);
    entries.forEach(entry -> requireContainerOn(victim, arena.engines(), entry));

    victim.cut();
    WallClockTime cut = WallClockTime.now();
    for (ContestantWorkload entry : entries) {
      WallClockTime replaced = arena.engines().awaitStarts(entry.workload(), cut, 1);
      table.add(entry.contestant().name(), cut.millisTo(replaced));
    }
    victim.heal();
    arena.clear(entries);
  }

  private static void requireContainerOn(
      Host host, EngineEventRecorder engines, ContestantWorkload entry) {
    if (engines.events(entry.workload(), "start").stream().noneMatch(start -> start.host() == host))
      throw new IllegalStateException(entry.contestant().name() + " left out " + host.name());
  }
}
