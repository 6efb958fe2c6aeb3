package dev.muster.agent.tasks;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_NOTICE;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineException;
import dev.muster.api.v1.LogLine;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Reads the end of one container's log from the engine, within limits on lines, bytes and time. */
final class LogTailReader {
  private static final int MAX_LINES = 10_000;
  private static final int MAX_BYTES = 1 << 20;
  private static final int FALLBACK_LINES = 100;
  private static final Duration DEADLINE = Duration.ofSeconds(5);

  private final Deque<LogLine> lines = new ArrayDeque<>();
  private final int maxLines;
  private int bytes;
  private boolean truncated;

  private LogTailReader(int maxLines) {
    this.maxLines = maxLines;
  }

  /**
   * Reads the lines to archive for an exited container, with a notice if any are missing. Fails
   * only if the engine is down, so that the container stays until its log can be read.
   */
  static Future<List<LogLine>> readForArchive(ContainerEngine engine, String containerId) {
    return new LogTailReader(MAX_LINES)
        .read(engine, containerId)
        // A read that times out has not reached the last lines, which matter most.
        .recover(
            failure ->
                failure instanceof TimeoutException
                    ? new LogTailReader(FALLBACK_LINES).read(engine, containerId)
                    : Future.failedFuture(failure))
        .map(LogTailReader::withNotice)
        .recover(failure -> engine.info().map(up -> List.of(unreadableNotice(failure))));
  }

  /** The last lines, or as many as could be read. */
  static Future<List<LogLine>> readLast(ContainerEngine engine, String containerId, int count) {
    var tail = new LogTailReader(count);
    return tail.read(engine, containerId)
        .transform(done -> Future.succeededFuture(List.copyOf(tail.lines)));
  }

  private Future<LogTailReader> read(ContainerEngine engine, String containerId) {
    // Ask for one extra line, to learn whether any are left out.
    var query = new ContainerEngine.LogQuery(false, OptionalInt.of(maxLines + 1), Instant.EPOCH);
    ContainerEngine.EngineStream stream = engine.logs(containerId, query, this::add);
    return stream
        .ended()
        .timeout(DEADLINE.toMillis(), TimeUnit.MILLISECONDS)
        .andThen(done -> stream.cancel().run())
        .map(this);
  }

  private Future<Void> add(List<LogLine> batch) {
    for (LogLine line : batch) {
      lines.add(line);
      bytes += line.getSerializedSize();
      while (lines.size() > maxLines || bytes > MAX_BYTES) {
        bytes -= lines.remove().getSerializedSize();
        truncated = true;
      }
    }
    return Future.succeededFuture();
  }

  private List<LogLine> withNotice() {
    List<LogLine> all = new ArrayList<>(lines);
    if (truncated && !all.isEmpty()) {
      String text = "only the last " + all.size() + " lines of this attempt were kept";
      all.add(0, notice(text).setTime(all.get(0).getTime()).build());
    }
    return all;
  }

  private static LogLine unreadableNotice(Throwable failure) {
    String text =
        "its output could not be kept: " + EngineException.toEngineError(failure).message();
    return notice(text).setTime(ProtoTimes.timestamp(Instant.now())).build();
  }

  private static LogLine.Builder notice(String text) {
    return LogLine.newBuilder().setSource(LOG_SOURCE_NOTICE).setText(text);
  }
}
