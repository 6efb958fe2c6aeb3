package dev.muster.gateway.leader;

import dev.muster.rest.LeaderRequirement;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Tracks the calls in progress, so that they can be aborted when the leader changes. */
final class InFlightCalls {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
  // By then a pending commit has timed out, and its client has been told.
  private static final Duration COMMIT_GRACE = Duration.ofSeconds(12);
  private static final int MIN_PRUNE_SIZE = 64;

  private final Vertx vertx;
  private List<IncomingCall> calls = new ArrayList<>();
  private int pruneAt = MIN_PRUNE_SIZE;

  InFlightCalls(Vertx vertx) {
    this.vertx = vertx;
  }

  void add(IncomingCall call) {
    if (calls.size() >= pruneAt) {
      calls.removeIf(InFlightCalls::isFinished);
      pruneAt = 2 * calls.size() + MIN_PRUNE_SIZE;
    }
    calls.add(call);
  }

  /**
   * Aborts all calls; clients resume their streams elsewhere. A call that changes the cluster first
   * gets time to report its commit's outcome.
   */
  void abort() {
    List<IncomingCall> old = calls;
    calls = new ArrayList<>();
    abort(old, Instant.now().plus(COMMIT_GRACE));
  }

  private void abort(List<IncomingCall> old, Instant deadline) {
    boolean late = Instant.now().isAfter(deadline);
    List<IncomingCall> spared = new ArrayList<>();
    for (IncomingCall call : old) {
      if (isFinished(call)) continue;
      if (!late && call.requirement() == LeaderRequirement.CHANGE && !call.response().headWritten())
        spared.add(call);
      else call.response().reset();
    }
    if (!spared.isEmpty())
      vertx.setTimer(POLL_INTERVAL.toMillis(), fired -> abort(spared, deadline));
  }

  private static boolean isFinished(IncomingCall call) {
    return call.response().ended() || call.response().closed();
  }
}
