package dev.muster.cli.query;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.StreamReconnector;
import dev.muster.cli.format.TerminalEscaper;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "logs",
    description = {
      "Show containers' output, or the reason why there is none.",
      "What they wrote to standard error goes to standard error, except with --json."
    },
    footer = {
      "  muster logs shop_web",
      "  muster logs --follow --tail 20 shop",
      "  muster logs --since 10m --timestamps shop_web"
    })
final class LogsCommand extends ClientCommand {
  @Parameters(
      paramLabel = "TARGET",
      converter = ArgumentConverters.Name.class,
      description = "A stack, service or task.")
  private String target = "";

  @Option(
      names = {"-f", "--follow"},
      description =
          "Go on, through new tasks and a restart of the gateway, until the target is removed.")
  private boolean follow;

  @Option(
      names = {"-n", "--tail"},
      paramLabel = "LINES",
      converter = ArgumentConverters.Count.class,
      description = "Only this many of each task's earlier lines.")
  private @Nullable Integer tail;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = ArgumentConverters.TimeOrAge.class,
      description = "Only lines since a time (2030-01-31T12:00:00Z), or this recent (10m).")
  private @Nullable Instant since;

  @Option(
      names = {"-t", "--timestamps"},
      description = "Begin each line with its time.")
  private boolean timestamps;

  LogsCommand(CommandEnvironment environment) {
    super(environment);
  }

  @Override
  protected void run(GatewayClient gateway) {
    var request = StreamLogsRequest.newBuilder().setTarget(target).setFollow(follow);
    if (tail != null) request.setTail(tail);
    if (since != null) request.setSince(ProtoTimes.timestamp(since));

    if (follow) follow(gateway, new LogCursor(request.build(), environment.clock().instant()));
    else
      gateway.stream(
          ApiRoute.STREAM_LOGS, request.build(), LogLine.getDefaultInstance(), this::show);
  }

  private void follow(GatewayClient gateway, LogCursor cursor) {
    StreamReconnector reconnector = StreamReconnector.forRunningCluster(environment, gateway);
    Consumer<LogLine> each =
        line -> {
          reconnector.onMessage();
          if (cursor.advance(line)) show(line);
        };
    reconnector.run(
        () ->
            gateway.stream(
                ApiRoute.STREAM_LOGS, cursor.nextRequest(), LogLine.getDefaultInstance(), each));
  }

  private void show(LogLine line) {
    if (json || line.getSource() == LogSource.LOG_SOURCE_STDOUT) print(line, this::text);
    else environment.printErr(text(line));
  }

  private String text(LogLine line) {
    String time = timestamps && line.hasTime() ? ProtoTimes.instant(line.getTime()) + " " : "";
    String origin = time + line.getTask() + (line.getNode().isEmpty() ? "" : "@" + line.getNode());
    // Only containers' lines get the bar, so a container cannot fake a notice from Muster.
    if (line.getSource() == LogSource.LOG_SOURCE_NOTICE)
      return TerminalEscaper.escapeSingleLine(origin + ": " + line.getText());
    return TerminalEscaper.escapeSingleLine(origin)
        + " | "
        + TerminalEscaper.escapeLogLine(line.getText());
  }
}
