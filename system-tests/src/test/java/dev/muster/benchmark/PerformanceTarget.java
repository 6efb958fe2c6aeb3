package dev.muster.benchmark;

import java.util.Optional;

/**
 * The result that Muster aims for in a measurement. A miss is printed, but does not fail the run.
 */
record PerformanceTarget(Kind kind, double limit) {
  enum Kind {
    AT_MOST,
    RATIO_AT_MOST,
    RATIO_AT_LEAST
  }

  static PerformanceTarget atMost(double limit) {
    return new PerformanceTarget(Kind.AT_MOST, limit);
  }

  static PerformanceTarget ratioAtMost(double limit) {
    return new PerformanceTarget(Kind.RATIO_AT_MOST, limit);
  }

  static PerformanceTarget ratioAtLeast(double limit) {
    return new PerformanceTarget(Kind.RATIO_AT_LEAST, limit);
  }

  String verdict(double median, Optional<Double> ratio) {
    return switch (kind) {
      case AT_MOST -> words("at most", median <= limit);
      case RATIO_AT_MOST -> words("ratio at most", ratio.orElseThrow() <= limit);
      case RATIO_AT_LEAST -> words("ratio at least", ratio.orElseThrow() >= limit);
    };
  }

  private String words(String bound, boolean met) {
    return bound + " " + ResultTable.number(limit) + (met ? ": met" : ": MISSED");
  }
}
