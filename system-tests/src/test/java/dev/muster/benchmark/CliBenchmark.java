package dev.muster.benchmark;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import io.vertx.core.json.JsonObject;
import java.util.List;

/** Measures muster commands on a manager, from launch to exit. */
final class CliBenchmark {
  private static final int SERVICES = 20;

  private CliBenchmark() {}

  static List<ResultTable> measure(BenchmarkEnvironment arena, int rounds) {
    String list = "muster ls";
    String deploy = "muster deploy, unchanged";
    var table =
        new ResultTable("Client commands with " + SERVICES + " services, ms")
            .target(list, PerformanceTarget.atMost(500))
            .target(deploy, PerformanceTarget.atMost(1500));
    MusterContestant muster = arena.muster();
    Cluster manager = muster.manager();
    Workload workload = arena.newWorkload(1);
    var services = new JsonObject();
    for (int n = 1; n <= SERVICES; n++) services.put("web" + n, muster.service(workload));
    String file = muster.file(services).encodePrettily();
    muster.awaitNodes();
    muster.deploy(workload, services);
    muster.awaitSettled(workload);

    for (int round = 0; round < rounds; round++) {
      table.add(list, millis(manager.host().muster("ls")));
      table.add(deploy, millis(manager.deployCommand(workload.name(), file)));
    }
    if (arena.engines().events(workload, "start").size() != SERVICES)
      throw new IllegalStateException("an unchanged deploy started containers");
    arena.clear(List.of(new ContestantWorkload(muster, workload)));
    return List.of(table);
  }

  private static double millis(Command command) {
    WallClockTime launched = WallClockTime.now();
    command.run().succeeded();
    return launched.millisTo(WallClockTime.now());
  }
}
