package dev.muster.benchmark;

import static dev.muster.benchmark.Settings.DEFAULT;
import static dev.muster.benchmark.Settings.TUNED;

import dev.muster.lab.Cluster;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures the servers' memory and CPU use while they only keep tasks running, and a manager's restart time. Swarm is left out, because its share of dockerd cannot be measured.
 */
final class Footprints {
  private static final int TASKS = 50;

  /** Holds one of each of the agent's regular chores. */
  private static final Duration WINDOW = Duration.ofSeconds(10);

  private Footprints() {}

  static List<Table> ofAgents(Arena arena, int rounds) {
    Muster muster = arena.muster();
    Map<String, Usage> agents = new LinkedHashMap<>();
    agents.put(muster.name(), new Usage(muster.process(arena.worker())));
    for (Nomad nomad : List.of(arena.nomad(DEFAULT), arena.nomad(TUNED)))
      agents.put(nomad.name(), new Usage(nomad.process(arena.otherWorker())));
    List<Entry> entries =
        List.of(
            new Entry(muster, arena.newWorkload(TASKS).on(arena.worker())),
            new Entry(arena.nomad(TUNED), arena.newWorkload(TASKS).on(arena.otherWorker())),
            new Entry(arena.nomad(DEFAULT), arena.newWorkload(TASKS).on(arena.otherWorker())));
    entries.forEach(arena::start);
    entries.forEach(Entry::awaitSettled);

    String of = "A worker's agent with " + TASKS + " tasks: ";
    String peer = arena.nomad(DEFAULT).name();
    var resident =
        new Table(of + "resident MB").against(peer).target(muster.name(), Target.atMost(140));
    var whole = new Table(of + "MB with its helper processes").against(peer);
    var idle =
        new Table(of + "% of a core when idle, with its helper processes")
            .against(peer)
            .target(muster.name(), Target.atMost(1));
    for (int round = 0; round < rounds; round++) {
      Map<String, Long> before = new HashMap<>();
      agents.forEach((name, usage) -> before.put(name, usage.processorMillis()));
      Moment began = Moment.now();
      Waits.pause(WINDOW);
      agents.forEach(
          (name, usage) -> {
            long spent = usage.processorMillis() - before.get(name);
            idle.add(name, 100 * spent / began.millisTo(Moment.now()));
          });
      agents.forEach((name, usage) -> resident.add(name, usage.residentMegabytes()));
      agents.forEach((name, usage) -> whole.add(name, usage.megabytesWithHelpers()));
    }
    arena.clear(entries);
    return List.of(resident, whole, idle);
  }

  static List<Table> ofManager(Arena arena, int rounds) {
    String first = "the process that started them";
    String restarted = "after a restart";
    String of = "`muster up` with " + TASKS + " tasks on its own host: ";
    var resident =
        new Table(of + "resident MB")
            .target(first, Target.atMost(350))
            .target(restarted, Target.atMost(350));
    var ready = new Table(of + "ms until ready").target(restarted, Target.atMost(5000));
    Cluster manager = arena.muster().manager();
    var entry = new Entry(arena.muster(), arena.newWorkload(TASKS).on(arena.managerHost()));
    arena.start(entry);
    entry.awaitSettled();
    resident.add(first, new Usage(manager.server()).residentMegabytes());

    for (int round = 0; round < rounds; round++) {
      manager.server().terminate().succeeded();
      Moment launched = Moment.now();
      manager.resume();
      ready.add(restarted, launched.millisTo(Moment.now()));
      arena.muster().awaitNodes();
      entry.awaitSettled();
      resident.add(restarted, new Usage(manager.server()).residentMegabytes());
    }
    arena.clear(List.of(entry));
    return List.of(resident, ready);
  }
}
