package dev.muster.cli.query;

import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.LogSource;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Tracks how far {@code logs --follow} has printed, so that a reconnect neither skips nor repeats a
 * line. Each node timestamps its own lines, so the new stream starts a little early, and the lines
 * already printed for each task are dropped.
 */
final class LogCursor {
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

  /** Returns the request for the next stream: first the original, then requests that resume it. */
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
