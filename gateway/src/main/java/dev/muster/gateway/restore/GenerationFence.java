package dev.muster.gateway.restore;

import com.google.common.primitives.Longs;
import dev.muster.gateway.leader.IncomingCall;
import dev.muster.gateway.server.ApiServer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.rest.LeaderRequirement;
import dev.muster.rest.MusterHeaders;
import dev.muster.state.ledger.LedgerMembership;
import io.vertx.core.Promise;
import io.vertx.core.http.HttpServerRequest;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Takes this gateway out of service once it learns that the cluster was restored without it. Only a
 * manager's word counts for that. A client's word gets only its own call refused.
 */
public final class GenerationFence {
  private final String cluster;
  private final LedgerMembership membership;
  private final Supplier<List<String>> gateways;
  private final Promise<ManagerGeneration> superseded;

  /** Completes the promise with the later generation, before its manager gets an answer. */
  public GenerationFence(
      String cluster,
      LedgerMembership membership,
      Supplier<List<String>> gateways,
      Promise<ManagerGeneration> superseded) {
    this.cluster = cluster;
    this.membership = membership;
    this.gateways = gateways;
    this.superseded = superseded;
  }

  ManagerGeneration own() {
    return ManagerGeneration.newBuilder()
        .setGeneration(membership.generation())
        .addAllGateways(gateways.get())
        .setHasQuorum(!membership.status().leaderless() && !superseded.future().isComplete())
        .build();
  }

  /** Answers another manager that tells its generation. */
  public ManagerGeneration compare(ManagerGeneration other) {
    onHeard(other);
    return own();
  }

  void onHeard(ManagerGeneration other) {
    if (other.getGeneration() > membership.generation()) superseded.tryComplete(other);
  }

  /** Sends an error and returns true if this gateway is too old for the call. */
  public boolean rejectIfSuperseded(IncomingCall call) {
    if (call.requirement() == LeaderRequirement.LOCAL) return false;
    HttpServerRequest request = call.request();
    if (superseded.future().isComplete() || seenByClient(request) > membership.generation()) {
      ApiServer.refuse(
          request,
          new ApiException(
              ErrorCode.UNAVAILABLE,
              "this manager is from before the cluster's restore. Nothing was changed"));
      return true;
    }
    if (membership.generation() > 1 && call.caller().isPresent())
      request
          .response()
          .putHeader(MusterHeaders.GENERATION, cluster + "/" + membership.generation());
    return false;
  }

  private long seenByClient(HttpServerRequest request) {
    return Optional.ofNullable(request.getHeader(MusterHeaders.GENERATION))
        .filter(seen -> seen.startsWith(cluster + "/"))
        .map(seen -> Longs.tryParse(seen.substring(cluster.length() + 1)))
        .orElse(0L);
  }
}
