package dev.muster.benchmark;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/**
 * A wall-clock time, which can be compared with the timestamps of engine events.
 */
record Moment(long nanos) {
  static Moment now() {
    return new Moment(ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()));
  }

  boolean isAfter(Moment other) {
    return nanos > other.nanos;
  }

  double millisTo(Moment later) {
    return (later.nanos - nanos) / 1e6;
  }
}
