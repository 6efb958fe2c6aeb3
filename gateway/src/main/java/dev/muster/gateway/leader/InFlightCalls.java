package dev.muster.gateway.leader;

import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** The calls under way, which must end when the leader that they rely on is no longer one. */
final class InFlightCalls {
  private static final Duration LOOK = Duration.ofMillis(100);
  // By then a commit has given up, and has said so.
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

  /** Clients take their streams up again elsewhere. A change gets the time to learn its fate. */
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
