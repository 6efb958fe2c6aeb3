package dev.muster.gateway.leader;

import dev.muster.gateway.server.EarlyErrorResponses;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.LeaderRequirement;
import dev.muster.rest.MusterHeaders;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;

/** Decides for each call whether to serve it here, forward it to the leader, or reject it. */
public final class LeaderRouter {
  private static final Duration LEADER_TIMEOUT = LeaderTracker.ELECTION_TIMEOUT.plusSeconds(2);

  private final LeaderTracker leaderTracker;
  private final LeaderProxy proxy;
  private final InFlightCalls inFlight;

  public LeaderRouter(Vertx vertx, LeaderTracker leaderTracker, TlsCredentials credentials) {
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
          .leader(call.isAdminChange(), Instant.now().plus(LEADER_TIMEOUT))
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
    } else if (reads
        && leaderTracker.hasCaughtUp()
        && !call.request().headers().contains(MusterHeaders.CURRENT_ONLY)) {
      call.response()
          .putHeader(MusterHeaders.STALE, leaderTracker.noLeaderReason().replaceAll("[^ -~]", "?"));
      serveAndResume(call, local);
    } else {
      EarlyErrorResponses.send(call.request(), leaderTracker.noLeaderError());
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
        .onFailure(cause -> EarlyErrorResponses.send(call.request(), (ApiException) cause));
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
    EarlyErrorResponses.send(call.request(), new ApiException(ErrorCode.UNAVAILABLE, why));
  }
}
