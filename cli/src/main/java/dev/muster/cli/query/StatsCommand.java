package dev.muster.cli.query;

import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.MissingNode;
import dev.muster.api.v1.Stats;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.StreamReconnector;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.StatsFormatter;
import dev.muster.rest.ApiRoute;
import java.time.Duration;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

@Command(
    name = "stats",
    description = "Show the CPU, memory, network and restarts of services, tasks or nodes.",
    footer = {
      "  muster stats",
      "  muster stats --by node",
      "  muster stats shop_web --watch",
      "  muster stats shop --by time"
    })
final class StatsCommand extends BaseTargetCommand {
  private static final Duration WATCH_INTERVAL = Duration.ofSeconds(2);
  private static final String CLEAR_SCREEN = "\033[H\033[J";

  enum Rows {
    SERVICE,
    TASK,
    NODE,
    TIME
  }

  static final class RowsConverter implements ITypeConverter<Rows> {
    @Override
    public Rows convert(String text) {
      return Stream.of(Rows.values())
          .filter(rows -> HumanFormat.of(rows).equals(text))
          .findFirst()
          .orElseThrow(() -> ArgumentConverters.expected("service, task, node or time", text));
    }
  }

  @Option(
      names = "--by",
      paramLabel = "ROWS",
      converter = RowsConverter.class,
      description =
          "service, task, node, or time for the last 15 minutes (default: task if the target is a service or a task, else service).")
  private @Nullable Rows by;

  @Option(
      names = "--node",
      paramLabel = "NODE",
      converter = NonBlank.class,
      description = "Count only the tasks on this node.")
  private String node = "";

  @Option(
      names = {"-w", "--watch"},
      description = "Keep printing new figures.")
  private boolean watch;

  @Override
  protected void execute() {
    GatewayClient gateway = gateway();
    if (!watch) {
      Stats stats = fetch(gateway);
      show(stats);
      if (!stats.getTotal().hasUsage())
        throw CommandException.failure("none of the running tasks could be measured");
      return;
    }
    var reconnector = StreamReconnector.forRunningCluster(environment, gateway);
    reconnector.run(
        () -> {
          do {
            Stats stats = fetch(gateway);
            reconnector.onMessage();
            if (!json) beginFrame(stats);
            show(stats);
          } while (pause());
        });
  }

  private Stats fetch(GatewayClient gateway) {
    var request =
        GetStatsRequest.newBuilder()
            .setTarget(target)
            .setNode(node)
            .setTasks(by == Rows.TASK)
            .setHistory(by == Rows.TIME)
            .build();
    return gateway.call(ApiRoute.GET_STATS, request, Stats.getDefaultInstance());
  }

  /** The time shows how old a table is that stays on the screen while the gateway is away. */
  @SuppressWarnings("SystemConsoleNull") // Console.isTerminal is not in Java 17.
  private void beginFrame(Stats stats) {
    if (environment.canRedraw() && System.console() != null) environment.writeErr(CLEAR_SCREEN);
    environment.print("At " + HumanFormat.time(stats.getTime()));
  }

  private void show(Stats stats) {
    print(stats, this::table);
    for (MissingNode missing : stats.getMissingNodesList())
      environment.printErr(
          "warning: no figures from " + missing.getName() + ": " + missing.getReason());
  }

  private String table(Stats stats) {
    Rows usual = stats.getTasksCount() > 0 ? Rows.TASK : Rows.SERVICE;
    return switch (by == null ? usual : by) {
      // One task's use is not its service's.
      case SERVICE ->
          stats.getServicesCount() == 0 && usual == Rows.TASK
              ? StatsFormatter.tasks(stats)
              : StatsFormatter.services(stats);
      case TASK -> StatsFormatter.tasks(stats);
      case NODE -> StatsFormatter.nodes(stats);
      case TIME -> StatsFormatter.history(stats);
    };
  }

  /** Returns false if the thread was interrupted. */
  private static boolean pause() {
    try {
      Thread.sleep(WATCH_INTERVAL.toMillis());
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
