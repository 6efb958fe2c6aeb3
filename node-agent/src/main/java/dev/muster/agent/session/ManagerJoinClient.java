package dev.muster.agent.session;

import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.EnlistResponse;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.grpc.common.GrpcStatus;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Asks the leader to add a new manager to the ledger's Raft group. */
public final class ManagerJoinClient {
  private static final Duration RESPONSE_TIMEOUT = Duration.ofSeconds(15);

  private ManagerJoinClient() {}

  /** Tries the addresses in order until one accepts. Otherwise fails with the last error. */
  public static Future<?> request(
      Vertx vertx, TlsCredentials manager, List<String> addresses, ManagerRecord member) {
    Future<EnlistResponse> answer = Future.failedFuture("no manager is known");
    for (String address : addresses)
      answer = answer.recover(earlier -> requestFrom(vertx, manager, address, member));
    return answer;
  }

  private static Future<EnlistResponse> requestFrom(
      Vertx vertx, TlsCredentials manager, String address, ManagerRecord member) {
    GatewayConnector.Call<ManagerRecord, EnlistResponse> call =
        GatewayConnector.callAs(
            vertx, GatewayRotation.url(address), manager, AgentGatewayGrpcClient.Enlist);
    return call.request()
        .compose(out -> out.send(member))
        .compose(
            in ->
                in.last()
                    .transform(
                        last ->
                            in.status() == GrpcStatus.OK
                                ? Future.succeededFuture(EnlistResponse.getDefaultInstance())
                                : Future.<EnlistResponse>failedFuture(
                                    address + ": " + in.statusMessage())))
        .timeout(RESPONSE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .andThen(done -> call.hangUp().run());
  }
}
