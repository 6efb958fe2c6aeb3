package dev.muster.benchmark;

import static dev.muster.benchmark.PeerSettings.DEFAULT;
import static dev.muster.benchmark.PeerSettings.TUNED;

import dev.muster.benchmark.EngineEventRecorder.Event;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Measures the time from a container's death to its replacement's start. */
final class CrashBenchmark {
  private static final String BARE_START = "a bare start";

  /** Between crashes whose restart delays overlap, so that their starts seldom do. */
  private static final Duration STAGGER = Duration.ofMillis(400);

  private CrashBenchmark() {}

  static List<ResultTable> measure(BenchmarkEnvironment arena, int rounds) {
    var table =
        new ResultTable("Crash to replacement, ms")
            .against(BARE_START)
            .target(arena.muster().name(), PerformanceTarget.ratioAtMost(1.15));
    // A second crash of one workload would meet a back-off, so each round has its own.
    List<ContestantWorkload> prompt =
        entries(arena, rounds, List.of(arena.muster(), arena.swarm(TUNED), arena.nomad(TUNED)));
    List<ContestantWorkload> delayed =
        entries(arena, rounds, List.of(arena.nomad(DEFAULT), arena.swarm(DEFAULT)));
    List<ContestantWorkload> all = new ArrayList<>(prompt);
    all.addAll(delayed);
    arena.establish(all);

    for (int round = 0; round < rounds; round++)
      table.add(BARE_START, StartBenchmark.millisForOne(arena, arena.bare()));
    WallClockTime began = WallClockTime.now();
    for (ContestantWorkload entry : prompt) {
      kill(arena.engines(), entry.workload());
      var unused = arena.engines().awaitStarts(entry.workload(), began, 1);
      BenchmarkWaits.forRest();
    }
    for (ContestantWorkload entry : delayed) {
      kill(arena.engines(), entry.workload());
      BenchmarkWaits.pause(STAGGER);
    }
    var steps = new ResultTable("Where Muster's time goes, ms");
    for (ContestantWorkload entry : all) {
      WallClockTime replaced = arena.engines().awaitStarts(entry.workload(), began, 1);
      WallClockTime died = arena.engines().time(entry.workload(), "die", 0);
      table.add(entry.contestant().name(), died.millisTo(replaced));
      if (entry.contestant() instanceof MusterContestant) {
        WallClockTime removed = arena.engines().time(entry.workload(), "destroy", 0);
        WallClockTime created = arena.engines().time(entry.workload(), "create", 1);
        steps.add("died to removed", died.millisTo(removed));
        steps.add("removed to created", removed.millisTo(created));
        steps.add("created to started", created.millisTo(replaced));
      }
    }
    arena.clear(all);
    return List.of(table, steps);
  }

  private static List<ContestantWorkload> entries(
      BenchmarkEnvironment arena, int rounds, List<Contestant> contestants) {
    List<ContestantWorkload> entries = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      for (Contestant contestant : contestants)
        entries.add(StartBenchmark.single(arena, contestant));
    }
    return entries;
  }

  private static void kill(EngineEventRecorder engines, Workload workload) {
    Event start = engines.events(workload, "start").get(0);
    engines
        .api(start.host())
        .post("/containers/" + start.container() + "/kill", JsonObject.of())
        .await();
  }
}
