package dev.muster.gateway.agents;

import com.google.protobuf.Timestamp;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TimeShift;
import dev.muster.time.SteadyClock;
import java.time.Duration;
import java.time.Instant;

/**
 * Estimates how far the gateway's steady clock is ahead of one agent's. A message that is delayed
 * makes that look larger, so the quickest of the session counts.
 */
final class NodeClockOffset {
  // No session outlasts such a delay, so the agent's machine must have been suspended.
  private static final Duration MAX_DELAY = Duration.ofMinutes(1);
  // The clocks may drift apart by one part in this many.
  private static final int DRIFT_DIVISOR = 1_000;

  private Duration offset = Duration.ZERO;
  private Instant lastArrival = Instant.MIN;

  void record(Timestamp sent, Instant arrival) {
    Duration seen = Duration.between(ProtoTimes.instant(sent), arrival);
    Duration most =
        lastArrival.equals(Instant.MIN) || seen.minus(offset).compareTo(MAX_DELAY) > 0
            ? seen
            : offset.plus(Duration.between(lastArrival, arrival).dividedBy(DRIFT_DIVISOR));
    offset = seen.compareTo(most) < 0 ? seen : most;
    lastArrival = arrival;
  }

  /** Converts the agent's times to this host's. Those of an agent that sends no time stay. */
  TimeShift toHostTime(Duration clockJumps) {
    Duration total = offset.plus(clockJumps);
    boolean same =
        lastArrival.equals(Instant.MIN) || total.abs().compareTo(SteadyClock.TOLERANCE) < 0;
    return new TimeShift(same ? Duration.ZERO : total);
  }
}
