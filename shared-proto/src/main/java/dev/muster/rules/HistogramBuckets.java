package dev.muster.rules;

import java.time.Duration;
import java.util.stream.LongStream;

/** Bounds for latency histograms. There are few, since each is a time series on every node. */
public final class HistogramBuckets {
  private HistogramBuckets() {}

  /** For Muster's own quick operations, such as API calls and commits. */
  public static Duration[] forQuickCalls() {
    return millis(5, 10, 25, 50, 100, 250, 1_000, 5_000, 30_000);
  }

  /** For operations that wait on an engine, a registry or a health check. */
  public static Duration[] forSlowOperations() {
    return millis(250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000, 180_000, 600_000);
  }

  private static Duration[] millis(long... bounds) {
    return LongStream.of(bounds).mapToObj(Duration::ofMillis).toArray(Duration[]::new);
  }
}
