package dev.muster.benchmark;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import io.vertx.core.json.JsonObject;
import java.util.List;

/**
 * Measures muster commands on a manager, from launch to exit.
 */
final class ClientCommands {
  private static final int SERVICES = 20;

  private ClientCommands() {}

  static List<Table> measure(Arena arena, int rounds) {
    String list = "muster ls";
    String deploy = "muster deploy, unchanged";
    var table =
        new Table("Client commands with " + SERVICES + " services, ms")
            .target(list, Target.atMost(500))
            .target(deploy, Target.atMost(1500));
    Muster muster = arena.muster();
    Cluster manager = muster.manager();
    Workload workload = arena.newWorkload(1);
    var services = new JsonObject();
    for (int n = 1; n <= SERVICES; n++) services.put("web" + n, muster.service(workload));
    String file = JsonObject.of("services", services).encodePrettily();
    muster.awaitNodes();
    muster.deploy(workload, services);
    muster.awaitSettled(workload);

    for (int round = 0; round < rounds; round++) {
      table.add(list, millis(manager.host().muster("ls")));
      table.add(deploy, millis(manager.deployCommand(workload.name(), file)));
    }
    if (arena.engines().events(workload, "start").size() != SERVICES)
      throw new IllegalStateException("an unchanged deploy started containers");
    arena.clear(List.of(new Entry(muster, workload)));
    return List.of(table);
  }

  private static double millis(Command command) {
    Moment launched = Moment.now();
    command.run().succeeded();
    return launched.millisTo(Moment.now());
  }
}
