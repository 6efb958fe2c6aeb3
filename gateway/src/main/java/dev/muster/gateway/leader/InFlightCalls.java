package dev.muster.gateway.leader;

import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * Tracks the calls in progress, so that they can be aborted when the leader changes.
 */
final class InFlightCalls {
  private static final Duration LOOK = Duration.ofMillis(100);
  // By then a pending commit has timed out, and its client has been told.
  private static final Duration LAST_ANSWER = Duration.ofSeconds(12);
  private static final int FEWEST_BEFORE_TIDYING = 64;

  private final Vertx vertx;
  private List<IncomingCall> calls = new ArrayList<>();
  private int tidyAt = FEWEST_BEFORE_TIDYING;

  InFlightCalls(Vertx vertx) {
    this.vertx = vertx;
  }

  void add(IncomingCall visit) {
    if (calls.size() >= tidyAt) {
      calls.removeIf(InFlightCalls::over);
      tidyAt = 2 * calls.size() + FEWEST_BEFORE_TIDYING;
    }
    calls.add(visit);
  }

  /**
   * Aborts all calls; clients resume their streams elsewhere. A call that changes the cluster first gets time to report its commit's outcome.
   */
  void cut() {
    List<IncomingCall> old = calls;
    calls = new ArrayList<>();
    cut(old, Instant.now().plus(LAST_ANSWER));
  }

  private void cut(List<IncomingCall> old, Instant deadline) {
    boolean late = Instant.now().isAfter(deadline);
    List<IncomingCall> spared = new ArrayList<>();
    for (IncomingCall call : old) {
      if (over(call)) continue;
      if (!late && call.purpose() == LeaderRequirement.CHANGE && !call.response().headWritten())
        spared.add(call);
      else call.response().reset();
    }
    if (!spared.isEmpty()) vertx.setTimer(LOOK.toMillis(), fired -> cut(spared, deadline));
  }

  private static boolean over(IncomingCall visit) {
    return visit.response().ended() || visit.response().closed();
  }
}
