package dev.muster.cli.query;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.cli.Shell;
import dev.muster.cli.client.Arguments;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.Gateway;
import dev.muster.cli.client.Resumption;
import dev.muster.cli.text.SafeText;
import dev.muster.rest.Route;
import dev.muster.rules.Times;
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
      converter = Arguments.Name.class,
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
      converter = Arguments.Count.class,
      description = "Only this many of each task's earlier lines.")
  private @Nullable Integer tail;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = Arguments.Moment.class,
      description = "Only lines since a time (2030-01-31T12:00:00Z), or this recent (10m).")
  private @Nullable Instant since;

  @Option(
      names = {"-t", "--timestamps"},
      description = "Begin each line with its time.")
  private boolean timestamps;

  LogsCommand(Shell shell) {
    super(shell);
  }

  @Override
  protected void run(Gateway gateway) {
    var request = StreamLogsRequest.newBuilder().setTarget(target).setFollow(follow);
    if (tail != null) request.setTail(tail);
    if (since != null) request.setSince(Times.timestamp(since));

    if (follow) follow(gateway, new LogCursor(request.build(), shell.clock().instant()));
    else
      gateway.stream(Route.STREAM_LOGS, request.build(), LogLine.getDefaultInstance(), this::show);
  }

  private void follow(Gateway gateway, LogCursor cursor) {
    Resumption resumption = Resumption.ofRunning(shell, gateway);
    Consumer<LogLine> each =
        line -> {
          resumption.heard();
          if (cursor.advance(line)) show(line);
        };
    resumption.run(
        () -> gateway.stream(Route.STREAM_LOGS, cursor.open(), LogLine.getDefaultInstance(), each));
  }

  private void show(LogLine line) {
    if (json || line.getSource() == LogSource.LOG_SOURCE_STDOUT) print(line, this::text);
    else shell.tell(text(line));
  }

  private String text(LogLine line) {
    String time = timestamps && line.hasTime() ? Times.instant(line.getTime()) + " " : "";
    String origin = time + line.getTask() + (line.getNode().isEmpty() ? "" : "@" + line.getNode());
    // Only a container's own lines have the bar, so none can pass for Muster's.
    if (line.getSource() == LogSource.LOG_SOURCE_NOTICE)
      return SafeText.line(origin + ": " + line.getText());
    return SafeText.line(origin) + " | " + SafeText.logLine(line.getText());
  }
}
