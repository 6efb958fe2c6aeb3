package dev.muster.benchmark;

import static dev.muster.benchmark.Settings.DEFAULT;
import static dev.muster.benchmark.Settings.TUNED;

import java.util.List;

/**
 * Measures a rolling update of one container at a time, from the API call to the last new container's start.
 */
final class Updates {
  private static final int REPLICAS = 6;
  private static final String UNWATCHED = ", no monitor";

  private Updates() {}

  static List<Table> measure(Arena arena, int rounds) {
    Muster muster = arena.muster();
    var table =
        new Table("Rolling update of " + REPLICAS + ", ms")
            .against(arena.swarm(DEFAULT).name())
            .target(muster.name(), Target.ratioAtMost(0.9))
            .target(muster.name() + UNWATCHED, Target.ratioAtMost(0.35));
    var slow = new Entry(arena.nomad(DEFAULT), arena.newWorkload(REPLICAS));
    List<Entry> entries =
        List.of(
            new Entry(arena.swarm(DEFAULT), arena.newWorkload(REPLICAS)),
            new Entry(muster, arena.newWorkload(REPLICAS)),
            slow,
            new Entry(arena.swarm(TUNED), arena.newWorkload(REPLICAS).unwatched()),
            new Entry(muster, arena.newWorkload(REPLICAS).unwatched()),
            new Entry(arena.nomad(TUNED), arena.newWorkload(REPLICAS).unwatched()));
    arena.establish(entries);

    for (int version = 1; version <= rounds; version++) {
      for (Entry entry : entries) {
        // It takes a minute, nearly all of it on timers that another round would only repeat.
        if (entry.equals(slow) && version > 1) continue;
        Contestant contestant = entry.contestant();
        Workload running = entry.workload().inVersion(version);
        contestant.awaitSettled(running);
        table.add(
            contestant.name() + (running.watched() ? "" : UNWATCHED),
            arena.millisToStart(new Entry(contestant, running.inVersion(version + 1))));
        Waits.forRest();
      }
    }
    arena.clear(entries);
    return List.of(table);
  }
}
