package dev.muster.cli.server;

import dev.muster.reaper.ReaperService;
import dev.muster.reaper.plan.ReaperConfig;
import dev.muster.state.SharedState;
import io.vertx.core.Future;
import java.time.Duration;
import picocli.CommandLine.Option;

/** The reaper's options, and its start. */
final class ReaperOptions {
  @Option(
      names = "--stuck-after",
      order = 30,
      paramLabel = "TIME",
      defaultValue = "2m",
      converter = ServerOptionConverters.PositiveDuration.class,
      description = "How long a task may overstay a passing state before it is killed.")
  private Duration stuckAfter = Duration.ZERO;

  @Option(
      names = "--task-history",
      order = 31,
      paramLabel = "COUNT",
      converter = ServerOptionConverters.Count.class,
      description = "Finished tasks that are kept for each replica.")
  private int history = 3;

  Future<?> start(ServerProcess server, SharedState state) {
    return server.deployController(
        ReaperService.verticle(state, new ReaperConfig(stuckAfter, history), server.metrics()));
  }
}
