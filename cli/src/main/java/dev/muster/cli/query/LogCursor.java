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
 * How far a followed log has been shown, so that a new stream neither skips nor repeats a line.
 * Each node stamps its own lines, so the new stream begins early, and each task's known lines are
 * passed over.
 */
final class LogCursor {
  // For nodes whose clocks differ, and lines that were on their way.
  private static final Duration OVERLAP = Duration.ofMinutes(5);

  private final StreamLogsRequest first;
  private final Instant start;
  private final Map<String, Instant> lastByTask = new HashMap<>();
  private Map<String, Instant> known = Map.of();
  private boolean opened;

  LogCursor(StreamLogsRequest first, Instant start) {
    this.first = first;
    this.start = start;
  }

  /** The request for the next stream. */
  StreamLogsRequest open() {
    if (!opened) {
      opened = true;
      return first;
    }
    known = Map.copyOf(lastByTask);
    Instant latest = known.isEmpty() ? start : Collections.max(known.values());
    Instant since = ProtoTimes.instant(first.getSince());
    if (first.hasTail()) since = ProtoTimes.later(since, Collections.min(List.of(start, latest)));
    // Until then, some task's earlier lines may not have come yet.
    if (latest.isAfter(start)) since = ProtoTimes.later(since, latest.minus(OVERLAP));
    return first.toBuilder().clearTail().setSince(ProtoTimes.timestamp(since)).build();
  }

  /** Notes the line, and says whether it has yet to be shown. */
  boolean advance(LogLine line) {
    if (line.getSource() == LogSource.LOG_SOURCE_NOTICE) return true;
    Instant time = ProtoTimes.instant(line.getTime());
    lastByTask.merge(line.getTask(), time, ProtoTimes::later);
    return time.isAfter(known.getOrDefault(line.getTask(), Instant.MIN));
  }
}
