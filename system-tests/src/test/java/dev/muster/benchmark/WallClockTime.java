package dev.muster.benchmark;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** A wall-clock time, which can be compared with the timestamps of engine events. */
record WallClockTime(long nanos) {
  static WallClockTime now() {
    return new WallClockTime(ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()));
  }

  boolean isAfter(WallClockTime other) {
    return nanos > other.nanos;
  }

  double millisTo(WallClockTime later) {
    return (later.nanos - nanos) / 1e6;
  }
}
