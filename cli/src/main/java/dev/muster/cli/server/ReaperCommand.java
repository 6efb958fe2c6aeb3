package dev.muster.cli.server;

import dev.muster.cli.server.ServerOptionConverters.Count;
import dev.muster.cli.server.ServerOptionConverters.PositiveDuration;
import dev.muster.reaper.ReaperFactory;
import dev.muster.reaper.plan.ReaperConfig;
import dev.muster.state.ClusterStateAccess;
import io.vertx.core.Future;
import java.io.IOException;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "reaper",
    description = {
      "Run the reaper alone, for the gateway of $MUSTER_HOME.",
      "Of several, one acts and the others stand by."
    },
    footer = {"  muster reaper --stuck-after 5m"})
final class ReaperCommand extends BaseServerCommand {
  @Mixin private final Options reaper = new Options();

  ReaperCommand() {
    super(7382);
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException, InterruptedException {
    ServerProcess.await(
        "cannot start the reaper", reaper.start(server, server.connectToState(home)));
    return "reaper";
  }

  /** The reaper's options, which "up" and "join" take too, and the code that starts it. */
  static final class Options {
    @Option(
        names = "--stuck-after",
        order = 30,
        paramLabel = "TIME",
        defaultValue = "2m",
        converter = PositiveDuration.class,
        description = "How long a task may overstay a passing state before it is killed.")
    private Duration stuckAfter = Duration.ZERO;

    @Option(
        names = "--task-history",
        order = 31,
        paramLabel = "COUNT",
        converter = Count.class,
        description = "Finished tasks that are kept for each replica.")
    private int history = 3;

    Future<?> start(ServerProcess server, ClusterStateAccess state) {
      return server.deployController(
          ReaperFactory.verticle(state, new ReaperConfig(stuckAfter, history), server.metrics()));
    }
  }
}
