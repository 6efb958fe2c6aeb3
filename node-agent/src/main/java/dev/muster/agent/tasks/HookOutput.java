package dev.muster.agent.tasks;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_NOTICE;
import static dev.muster.api.v1.LogSource.LOG_SOURCE_STDERR;
import static dev.muster.api.v1.LogSource.LOG_SOURCE_STDOUT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.agent.lifecycle.ExitDetails;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import java.io.ByteArrayOutputStream;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Turns the output of one hook's command into log lines, and keeps the latest of them in the {@link
 * LogArchive}. The engine's own log has only the output of a container's main process.
 */
final class HookOutput {
  private static final int MAX_LINES = 1_000;
  private static final int MAX_BYTES = 128 << 10;
  private static final int MAX_LINE_BYTES = 4 << 10;

  private final String prefix;
  private final Deque<LogLine> lines = new ArrayDeque<>();
  private final Map<LogSource, ByteArrayOutputStream> unfinished = new EnumMap<>(LogSource.class);
  private final Function<List<LogLine>, Future<Void>> archive;
  private Instant lastTime = Instant.EPOCH;
  private int bytes;
  private boolean unsaved;
  private Future<Void> saving = Future.succeededFuture();

  HookOutput(String stepName, Function<List<LogLine>, Future<Void>> archive) {
    this.prefix = stepName + ": ";
    this.archive = archive;
  }

  void add(ExecResponse output) {
    LogSource source = output.hasStderr() ? LOG_SOURCE_STDERR : LOG_SOURCE_STDOUT;
    ByteArrayOutputStream line =
        unfinished.computeIfAbsent(source, first -> new ByteArrayOutputStream());
    for (byte next : (output.hasStderr() ? output.getStderr() : output.getStdout()).toByteArray()) {
      if (next != '\n') line.write(next);
      if (next == '\n' || line.size() >= MAX_LINE_BYTES) endLine(source, line);
    }
  }

  /** Adds a line of Muster's own, after all that the command has printed. */
  void addNotice(String text) {
    endLines();
    add(LOG_SOURCE_NOTICE, text);
  }

  /** The last lines, as a problem shows them. */
  List<String> lastLines() {
    List<String> all = new ArrayList<>();
    lines.forEach(line -> all.add(line.getText()));
    for (ByteArrayOutputStream rest : unfinished.values()) {
      if (rest.size() > 0) all.add(prefix + rest.toString(UTF_8));
    }
    return List.copyOf(all.subList(Math.max(0, all.size() - ExitDetails.LINES), all.size()));
  }

  /** Stores the whole lines, if there are new ones, after any earlier save. Never fails. */
  Future<Void> save() {
    if (!unsaved) return saving;
    unsaved = false;
    List<LogLine> snapshot = List.copyOf(lines);
    saving = saving.compose(earlier -> archive.apply(snapshot));
    return saving;
  }

  /** Counts what has no line end as a line too. */
  void endLines() {
    unfinished.forEach(
        (source, line) -> {
          if (line.size() > 0) endLine(source, line);
        });
  }

  private void endLine(LogSource source, ByteArrayOutputStream line) {
    add(source, prefix + line.toString(UTF_8).stripTrailing());
    line.reset();
  }

  private void add(LogSource source, String text) {
    // Readers resume from a line's time, so no two lines may share one.
    lastTime = ProtoTimes.later(Instant.now(), lastTime.plusNanos(1));
    LogLine line =
        LogLine.newBuilder()
            .setSource(source)
            .setTime(ProtoTimes.timestamp(lastTime))
            .setText(text)
            .build();
    lines.add(line);
    bytes += line.getSerializedSize();
    while (lines.size() > MAX_LINES || bytes > MAX_BYTES)
      bytes -= lines.remove().getSerializedSize();
    unsaved = true;
  }
}
