package dev.muster.cli.server;

import dev.muster.scheduler.SchedulerFactory;
import dev.muster.state.ClusterStateAccess;
import io.vertx.core.Future;
import java.io.IOException;
import picocli.CommandLine.Command;

@Command(
    name = "scheduler",
    description = {
      "Run the scheduler alone, for the gateway of $MUSTER_HOME.",
      "Of several, one acts and the others stand by."
    },
    footer = {"  muster scheduler"})
final class SchedulerCommand extends BaseServerCommand {
  SchedulerCommand() {
    super(7381);
  }

  static Future<?> start(ServerProcess server, ClusterStateAccess state) {
    return server.deployController(SchedulerFactory.verticle(state, server.metrics()));
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException, InterruptedException {
    ServerProcess.await("cannot start the scheduler", start(server, server.connectToState(home)));
    return "scheduler";
  }
}
