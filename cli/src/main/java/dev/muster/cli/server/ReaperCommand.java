package dev.muster.cli.server;

import dev.muster.cli.CommandEnvironment;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "reaper",
    description = {
      "Run the reaper alone, for the gateway of $MUSTER_HOME.",
      "Of several, one acts and the others stand by."
    },
    footer = {"  muster reaper --stuck-after 5m"})
final class ReaperCommand extends ServerCommand {
  @Mixin private final ReaperOptions reaper = new ReaperOptions();

  ReaperCommand(CommandEnvironment environment) {
    super(environment, 7382);
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException, InterruptedException {
    ServerProcess.await(
        "cannot start the reaper", reaper.start(server, server.connectToState(home)));
    return "reaper";
  }
}
