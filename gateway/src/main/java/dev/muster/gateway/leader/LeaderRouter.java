package dev.muster.gateway.leader;

import dev.muster.gateway.server.ApiServer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.LeaderRequirement;
import dev.muster.rest.MusterHeaders;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.time.SteadyClock;
import dev.muster.trust.CredentialSource;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Decides for each call whether to serve it here, forward it to the leader, or reject it. */
public final class LeaderRouter {
  private static final Duration LEADER_TIMEOUT = LeaderTracker.ELECTION_TIMEOUT.plusSeconds(2);

  private final LeaderTracker leaderTracker;
  private final LeaderProxy proxy;
  private final InFlightCalls inFlight;

  public LeaderRouter(Vertx vertx, LeaderTracker leaderTracker, CredentialSource credentials) {
    this.leaderTracker = leaderTracker;
    proxy = new LeaderProxy(vertx, credentials);
    inFlight = new InFlightCalls(vertx);
    leaderTracker.onChange(inFlight::abort);
  }

  /** Routes the call, and runs the local handler if this gateway is to serve it. */
  public void route(IncomingCall call, Runnable local) {
    if (call.requirement() == LeaderRequirement.LOCAL) {
      local.run();
    } else if (leaderTracker.isSoleVoter()) {
      serve(call, local);
    } else if (call.requirement() == LeaderRequirement.AGENT && leaderTracker.isLeaderless()) {
      refuse(call, "it has no quorum");
    } else {
      if (call.body().isEmpty()) call.request().pause();
      if (call.requirement() == LeaderRequirement.AGENT) inFlight.add(call);
      leaderTracker
          .leader(call.isAllowedChange(), SteadyClock.now().plus(LEADER_TIMEOUT))
          .onSuccess(
              leader -> {
                if (call.response().closed() || call.response().ended()) return;
                if (leader.isEmpty()) routeWithoutLeader(call, local);
                else if (leaderTracker.isSelf(leader.get())
                    || call.requirement() == LeaderRequirement.READ_HERE)
                  serveAndResume(call, local);
                else forward(call, leader.get());
              });
    }
  }

  private void routeWithoutLeader(IncomingCall call, Runnable local) {
    boolean reads =
        call.requirement() == LeaderRequirement.READ
            || call.requirement() == LeaderRequirement.READ_HERE;
    if (call.caller().isEmpty()) {
      refuse(call, "this manager has no quorum");
    } else if (!call.isFromThisManager()) {
      refuse(
          call,
          "this manager has no quorum, so it cannot tell whether a credential was revoked. Nothing was changed, and containers carry on.\nFor its last known state and the way out, run `muster` on the manager itself, with its own home.");
    } else if (reads
        && leaderTracker.hasCaughtUp()
        && !call.request().headers().contains(MusterHeaders.CURRENT_ONLY)) {
      call.response()
          .putHeader(MusterHeaders.STALE, leaderTracker.noLeaderReason().replaceAll("[^ -~]", "?"));
      serveAndResume(call, local);
    } else {
      ApiServer.refuse(call.request(), leaderTracker.noLeaderError());
    }
  }

  private void forward(IncomingCall call, ManagerRecord leader) {
    if (call.request().headers().contains(MusterHeaders.CALLER)) {
      refuse(call, "the leader has just changed. Nothing was changed");
      return;
    }
    inFlight.add(call);
    proxy
        .forward(call, leader)
        .onFailure(cause -> ApiServer.refuse(call.request(), (ApiException) cause));
  }

  private void serveAndResume(IncomingCall call, Runnable local) {
    serve(call, local);
    if (call.body().isEmpty()) call.request().resume();
  }

  private void serve(IncomingCall call, Runnable local) {
    inFlight.add(call);
    if (call.caller().isPresent())
      call.response()
          .putHeader(MusterHeaders.GATEWAYS, String.join(", ", leaderTracker.gateways()));
    local.run();
  }

  private static void refuse(IncomingCall call, String why) {
    ApiServer.refuse(call.request(), new ApiException(ErrorCode.UNAVAILABLE, why));
  }

  /** Tracks the calls in progress, so that they can be aborted when the leader changes. */
  private static final class InFlightCalls {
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
     * Aborts all calls; clients resume their streams elsewhere. A call that changes the cluster
     * first gets time to report its commit's outcome.
     */
    void abort() {
      List<IncomingCall> old = calls;
      calls = new ArrayList<>();
      abort(old, SteadyClock.now().plus(COMMIT_GRACE));
    }

    private void abort(List<IncomingCall> old, Instant deadline) {
      boolean late = SteadyClock.now().isAfter(deadline);
      List<IncomingCall> spared = new ArrayList<>();
      for (IncomingCall call : old) {
        if (isFinished(call)) continue;
        if (!late
            && call.requirement() == LeaderRequirement.CHANGE
            && !call.response().headWritten()) spared.add(call);
        else call.response().reset();
      }
      if (!spared.isEmpty())
        vertx.setTimer(POLL_INTERVAL.toMillis(), fired -> abort(spared, deadline));
    }

    private static boolean isFinished(IncomingCall call) {
      return call.response().ended() || call.response().closed();
    }
  }
}
