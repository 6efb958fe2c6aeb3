package dev.muster.benchmark;

import static dev.muster.benchmark.Settings.DEFAULT;
import static dev.muster.benchmark.Settings.TUNED;

import dev.muster.benchmark.Engines.Event;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Measures the time from a container's death to its replacement's start.
 */
final class Crashes {
  private static final String BARE_START = "a bare start";

  /** Between crashes whose restart delays overlap, so that their starts seldom do. */
  private static final Duration STAGGER = Duration.ofMillis(400);

  private Crashes() {}

  static List<Table> measure(Arena arena, int rounds) {
    var table =
        new Table("Crash to replacement, ms")
            .against(BARE_START)
            .target(arena.muster().name(), Target.ratioAtMost(1.5));
    // A second crash of one workload would meet a back-off, so each round has its own.
    List<Entry> prompt =
        entries(arena, rounds, List.of(arena.muster(), arena.swarm(TUNED), arena.nomad(TUNED)));
    List<Entry> delayed =
        entries(arena, rounds, List.of(arena.nomad(DEFAULT), arena.swarm(DEFAULT)));
    List<Entry> all = new ArrayList<>(prompt);
    all.addAll(delayed);
    arena.establish(all);

    for (int round = 0; round < rounds; round++)
      table.add(BARE_START, Starts.millisForOne(arena, arena.bare()));
    Moment began = Moment.now();
    for (Entry entry : prompt) {
      kill(arena.engines(), entry.workload());
      var unused = arena.engines().awaitStarts(entry.workload(), began, 1);
      Waits.forRest();
    }
    for (Entry entry : delayed) {
      kill(arena.engines(), entry.workload());
      Waits.pause(STAGGER);
    }
    var steps = new Table("Where Muster's time goes, ms");
    for (Entry entry : all) {
      Moment replaced = arena.engines().awaitStarts(entry.workload(), began, 1);
      Moment died = arena.engines().time(entry.workload(), "die", 0);
      table.add(entry.contestant().name(), died.millisTo(replaced));
      if (entry.contestant() instanceof Muster) {
        Moment removed = arena.engines().time(entry.workload(), "destroy", 0);
        Moment created = arena.engines().time(entry.workload(), "create", 1);
        steps.add("died to removed", died.millisTo(removed));
        steps.add("removed to created", removed.millisTo(created));
        steps.add("created to started", created.millisTo(replaced));
      }
    }
    arena.clear(all);
    return List.of(table, steps);
  }

  private static List<Entry> entries(Arena arena, int rounds, List<Contestant> contestants) {
    List<Entry> entries = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      for (Contestant contestant : contestants) entries.add(Starts.single(arena, contestant));
    }
    return entries;
  }

  private static void kill(Engines engines, Workload workload) {
    Event start = engines.events(workload, "start").get(0);
    engines
        .api(start.host())
        .post("/containers/" + start.container() + "/kill", JsonObject.of())
        .await();
  }
}
