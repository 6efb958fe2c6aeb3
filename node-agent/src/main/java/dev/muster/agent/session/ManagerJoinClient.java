package dev.muster.agent.session;

import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.grpc.common.GrpcStatus;
import java.time.Duration;
import java.util.List;

/** Asks the leader to add a new manager to the ledger's Raft group. */
public final class ManagerJoinClient {
  private static final Duration RESPONSE_TIMEOUT = Duration.ofSeconds(15);

  private ManagerJoinClient() {}

  /** Tries the addresses in order until one accepts. Otherwise fails with the last error. */
  public static Future<?> request(
      Vertx vertx, TlsCredentials manager, List<String> addresses, ManagerRecord member) {
    Future<Void> accepted = Future.failedFuture("no manager is known");
    for (String address : addresses)
      accepted = accepted.recover(earlier -> requestFrom(vertx, manager, address, member));
    return accepted;
  }

  private static Future<Void> requestFrom(
      Vertx vertx, TlsCredentials manager, String address, ManagerRecord member) {
    var options = GatewayConnector.options(manager);
    return GatewayConnector.call(
            vertx, GatewayConnector.url(address), options, AgentGatewayGrpcClient.Enlist)
        .exchange(member, RESPONSE_TIMEOUT)
        .compose(
            reply ->
                reply.status() == GrpcStatus.OK
                    ? Future.succeededFuture()
                    : Future.failedFuture(address + ": " + reply.message()));
  }
}
