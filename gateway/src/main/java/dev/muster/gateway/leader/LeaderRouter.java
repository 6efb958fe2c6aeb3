package dev.muster.gateway.leader;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.MusterHeaders;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;

/**
 * Decides for each call whether to serve it here, forward it to the leader, or reject it.
 */
public final class LeaderRouter {
  private static final Duration PATIENCE = LeaderTracker.ELECTION.plusSeconds(2);

  private final LeaderTracker leadership;
  private final LeaderProxy relay;
  private final InFlightCalls open;

  public LeaderRouter(Vertx vertx, LeaderTracker leadership, TlsCredentials manager) {
    this.leadership = leadership;
    relay = new LeaderProxy(vertx, manager);
    open = new InFlightCalls(vertx);
    leadership.onChange(open::cut);
  }

  /**
   * Routes the call, and runs the local handler if this gateway is to serve it.
   */
  public void admit(IncomingCall visit, Runnable local) {
    if (visit.purpose() == LeaderRequirement.LOCAL) {
      local.run();
    } else if (leadership.alone()) {
      serve(visit, local);
    } else if (visit.purpose() == LeaderRequirement.AGENT && leadership.adrift()) {
      refuse(visit, "it has no quorum");
    } else {
      if (visit.body().isEmpty()) visit.request().pause();
      if (visit.purpose() == LeaderRequirement.AGENT) open.add(visit);
      leadership
          .leader(visit.mayChange(), Instant.now().plus(PATIENCE))
          .onSuccess(
              leader -> {
                if (visit.response().closed() || visit.response().ended()) return;
                if (leader.isEmpty()) withoutLeader(visit, local);
                else if (leadership.isSelf(leader.get())
                    || visit.purpose() == LeaderRequirement.READ_HERE) resume(visit, local);
                else passOn(visit, leader.get());
              });
    }
  }

  private void withoutLeader(IncomingCall visit, Runnable local) {
    boolean reads =
        visit.purpose() == LeaderRequirement.READ || visit.purpose() == LeaderRequirement.READ_HERE;
    if (visit.caller().isEmpty()) {
      refuse(visit, "this manager has no quorum");
    } else if (reads
        && leadership.everCurrent()
        && !visit.request().headers().contains(MusterHeaders.CURRENT_ONLY)) {
      visit
          .response()
          .putHeader(MusterHeaders.STALE, leadership.trouble().replaceAll("[^ -~]", "?"));
      resume(visit, local);
    } else {
      EarlyErrorResponses.send(visit.request(), leadership.refusal());
    }
  }

  private void passOn(IncomingCall visit, ManagerRecord leader) {
    if (visit.request().headers().contains(MusterHeaders.CALLER)) {
      refuse(visit, "the leader has just changed. Nothing was changed");
      return;
    }
    open.add(visit);
    relay
        .pass(visit, leader)
        .onFailure(cause -> EarlyErrorResponses.send(visit.request(), (ApiException) cause));
  }

  private void resume(IncomingCall visit, Runnable local) {
    serve(visit, local);
    if (visit.body().isEmpty()) visit.request().resume();
  }

  private void serve(IncomingCall visit, Runnable local) {
    open.add(visit);
    if (visit.caller().isPresent())
      visit.response().putHeader(MusterHeaders.GATEWAYS, String.join(", ", leadership.gateways()));
    local.run();
  }

  private static void refuse(IncomingCall visit, String why) {
    EarlyErrorResponses.send(visit.request(), new ApiException(ErrorCode.UNAVAILABLE, why));
  }
}
