package dev.muster.cli.query;

import static dev.muster.cli.format.TerminalEscaper.escapeLogLine;
import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.cli.client.ArgumentConverters.Count;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.ArgumentConverters.TimeOrAge;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.StreamReconnector;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
final class LogsCommand extends BaseClientCommand {
  @Parameters(
      paramLabel = "TARGET",
      converter = NonBlank.class,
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
      converter = Count.class,
      description = "Only this many of each task's earlier lines.")
  private @Nullable Integer tail;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      converter = TimeOrAge.class,
      description = "Only lines since a time (2030-01-31T12:00:00Z), or this recent (10m).")
  private @Nullable Instant since;

  @Option(
      names = {"-t", "--timestamps"},
      description = "Begin each line with its time.")
  private boolean timestamps;

  @Override
  protected void execute() {
    var request = StreamLogsRequest.newBuilder().setTarget(target).setFollow(follow);
    if (tail != null) request.setTail(tail);
    if (since != null) request.setSince(ProtoTimes.timestamp(since));

    if (!follow) {
      stream(request.build(), this::show);
      return;
    }
    var cursor = new LogCursor(request.build(), environment.now());
    StreamReconnector reconnector = StreamReconnector.forRunningCluster(environment, gateway());
    Consumer<LogLine> each =
        line -> {
          reconnector.onMessage();
          if (cursor.advance(line)) show(line);
        };
    reconnector.run(() -> stream(cursor.nextRequest(), each));
  }

  private void stream(StreamLogsRequest request, Consumer<LogLine> each) {
    gateway().stream(ApiRoute.STREAM_LOGS, request, LogLine.getDefaultInstance(), each);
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
      return escapeSingleLine(origin + ": " + line.getText());
    return escapeSingleLine(origin) + " | " + escapeLogLine(line.getText());
  }

  /**
   * Tracks how far {@code logs --follow} has printed, so that a reconnect neither skips nor repeats
   * a line. Each node timestamps its own lines, so the new stream starts a little early, and the
   * lines already printed for each task are dropped.
   */
  private static final class LogCursor {
    // Allows for clock skew between nodes, and for lines that were still in transit.
    private static final Duration OVERLAP = Duration.ofMinutes(5);

    private final StreamLogsRequest originalRequest;
    private final Instant start;
    private final Map<String, Instant> lastByTask = new HashMap<>();
    private Map<String, Instant> printedUntil = Map.of();
    private boolean opened;

    LogCursor(StreamLogsRequest originalRequest, Instant start) {
      this.originalRequest = originalRequest;
      this.start = start;
    }

    /**
     * Returns the request for the next stream: first the original, then requests that resume it.
     */
    StreamLogsRequest nextRequest() {
      if (!opened) {
        opened = true;
        return originalRequest;
      }
      printedUntil = Map.copyOf(lastByTask);
      Instant latest = printedUntil.isEmpty() ? start : Collections.max(printedUntil.values());
      Instant since = ProtoTimes.instant(originalRequest.getSince());
      if (originalRequest.hasTail())
        since = ProtoTimes.later(since, Collections.min(List.of(start, latest)));
      // Skip ahead only after a live line was seen. Before that, a task's old lines may be missing.
      if (latest.isAfter(start)) since = ProtoTimes.later(since, latest.minus(OVERLAP));
      return originalRequest.toBuilder().clearTail().setSince(ProtoTimes.timestamp(since)).build();
    }

    /** Records the line's time, and returns whether the line still has to be printed. */
    boolean advance(LogLine line) {
      if (line.getSource() == LogSource.LOG_SOURCE_NOTICE) return true;
      Instant time = ProtoTimes.instant(line.getTime());
      lastByTask.merge(line.getTask(), time, ProtoTimes::later);
      return time.isAfter(printedUntil.getOrDefault(line.getTask(), Instant.MIN));
    }
  }
}
