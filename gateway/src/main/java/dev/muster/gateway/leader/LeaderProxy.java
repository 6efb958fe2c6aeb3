package dev.muster.gateway.leader;

import static io.vertx.core.Future.failedFuture;

import dev.muster.gateway.server.GrpcEndpoint;
import dev.muster.gateway.server.HttpRelay;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ManagerList;
import dev.muster.rest.LeaderRequirement;
import dev.muster.rest.MusterHeaders;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.CredentialSource;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.PoolOptions;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.Optional;

/** Forwards calls unchanged to the leader's gateway, with the caller's certificate in a header. */
final class LeaderProxy {
  private static final int MAX_CONNECTIONS = 10_000;

  /** The pooled connections that were opened with one set of credentials. */
  private record Pool(TlsCredentials credentials, HttpClientAgent client) {}

  private final Vertx vertx;
  private final CredentialSource credentials;
  // The newest first. Those that a rotation has replaced stay for as long as they are trusted.
  private final Deque<Pool> pools = new ArrayDeque<>();

  LeaderProxy(Vertx vertx, CredentialSource credentials) {
    this.vertx = vertx;
    this.credentials = credentials;
  }

  /** Forwards the call. Fails, with an ApiException, only before any response has been written. */
  Future<Void> forward(IncomingCall call, ManagerRecord leader) {
    HttpServerRequest request = call.request();
    HttpServerResponse response = request.response();
    boolean grpc = GrpcEndpoint.accepts(request);
    // Each gRPC call gets its own connection. Streams on one connection share a flow-control
    // window, so a slow reader would hold up the others.
    Pool pool = pool(call);
    HttpClientAgent callClient =
        grpc
            ? vertx.createHttpClient(ManagerClientOptions.grpc(pool.credentials()))
            : pool.client();
    Promise<Void> finished = Promise.promise();
    response
        .closeHandler(finished::tryComplete)
        .exceptionHandler(finished::tryFail)
        .endHandler(finished::tryComplete);
    if (grpc) finished.future().onComplete(done -> callClient.close());
    String address = ManagerList.address(leader);
    return callClient
        .request(request.method(), leader.getGatewayPort(), leader.getHost(), request.uri())
        .recover(cause -> failedFuture(unreachable(address, cause)))
        .compose(
            upstream -> {
              finished
                  .future()
                  .onComplete(
                      done -> {
                        if (!response.ended()) upstream.reset();
                      });
              return send(call, upstream)
                  .recover(cause -> failedFuture(connectionLost(address, call.requirement())));
            })
        .onSuccess(reply -> HttpRelay.respond(request, reply).onFailure(cause -> response.reset()))
        .mapEmpty();
  }

  private static Future<HttpClientResponse> send(IncomingCall call, HttpClientRequest upstream) {
    HttpServerRequest request = call.request();
    if (request.authority() != null) upstream.authority(request.authority());
    byte[] caller = call.caller().map(Pem::bytes).orElse(new byte[0]);
    upstream.putHeader(MusterHeaders.CALLER, Base64.getEncoder().encodeToString(caller));
    upstream.putHeader(MusterHeaders.CONNECTION, MusterHeaders.connectionId(request));
    return HttpRelay.send(request, call.body(), upstream);
  }

  private static ApiException unreachable(String address, Throwable cause) {
    String message = "cannot reach the leader at %s: %s. Nothing was changed";
    return new ApiException(ErrorCode.UNAVAILABLE, message.formatted(address, cause.getMessage()));
  }

  private static ApiException connectionLost(String address, LeaderRequirement requirement) {
    String message = "lost the connection to the leader at " + address;
    return requirement == LeaderRequirement.CHANGE
        ? new ApiException(ErrorCode.DEADLINE_EXCEEDED, message + "; the change may still land")
        : new ApiException(ErrorCode.UNAVAILABLE, message);
  }

  /**
   * A call from a Docker socket has a certificate for this manager's key, and must be forwarded
   * with that key even if a rotation has just replaced it.
   */
  private Pool pool(IncomingCall call) {
    TlsCredentials current = credentials.current();
    if (pools.isEmpty() || !pools.getFirst().credentials().equals(current)) {
      var limits = new PoolOptions().setHttp1MaxSize(MAX_CONNECTIONS);
      pools.addFirst(
          new Pool(current, vertx.createHttpClient(ManagerClientOptions.http(current), limits)));
      while (!current.trusts(pools.getLast().credentials().certificate()))
        pools.removeLast().client().close();
    }
    Optional<PublicKey> callerKey = call.caller().map(X509Certificate::getPublicKey);
    return pools.stream()
        .filter(
            pool -> callerKey.equals(Optional.of(pool.credentials().certificate().getPublicKey())))
        .findFirst()
        .orElse(pools.getFirst());
  }
}
