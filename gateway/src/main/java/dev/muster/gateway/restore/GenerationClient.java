package dev.muster.gateway.restore;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import com.google.common.net.HostAndPort;
import dev.muster.gateway.leader.ManagerClientOptions;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.trust.CredentialSource;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.net.SocketAddress;
import io.vertx.grpc.client.GrpcClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** Compares generations with other managers of the same cluster. */
public record GenerationClient(Vertx vertx, CredentialSource manager) {
  // Short, since a manager's start waits this long for one that is cut off.
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  /** Asks without telling. Never fails: the result has the managers that answered, by address. */
  public Future<Map<String, ManagerGeneration>> ask(List<String> addresses) {
    Map<String, Future<ManagerGeneration>> calls = new TreeMap<>();
    addresses.forEach(
        address -> calls.put(address, compare(address, ManagerGeneration.getDefaultInstance())));
    return Future.join(List.copyOf(calls.values()))
        .transform(
            done -> {
              Map<String, ManagerGeneration> answers = new TreeMap<>();
              calls.forEach(
                  (address, call) -> {
                    if (call.succeeded()) answers.put(address, call.result());
                  });
              return succeededFuture(answers);
            });
  }

  Future<ManagerGeneration> compare(String address, ManagerGeneration own) {
    GrpcClient client = GrpcClient.client(vertx, ManagerClientOptions.grpc(manager.current()));
    return succeededFuture(address)
        .map(HostAndPort::fromString)
        .map(parsed -> SocketAddress.inetSocketAddress(parsed.getPort(), parsed.getHost()))
        .compose(server -> client.request(server, AgentGatewayGrpcClient.CompareGenerations))
        .compose(request -> request.send(own))
        .compose(response -> response.last())
        .compose(
            answer -> answer == null ? failedFuture("it has refused") : succeededFuture(answer))
        .timeout(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .andThen(done -> client.close());
  }
}
