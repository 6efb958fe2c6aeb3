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
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import java.time.Duration;
import java.util.Base64;

/** Forwards calls unchanged to the leader's gateway, with the caller's certificate in a header. */
final class LeaderProxy {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(2);
  private static final int IDLE_SECONDS = 5;
  private static final int MAX_CONNECTIONS = 10_000;

  private final Vertx vertx;
  private final TlsCredentials credentials;
  private final HttpClientAgent client;

  LeaderProxy(Vertx vertx, TlsCredentials credentials) {
    this.vertx = vertx;
    this.credentials = credentials;
    client =
        vertx.createHttpClient(
            options(credentials), new PoolOptions().setHttp1MaxSize(MAX_CONNECTIONS));
  }

  /** Forwards the call. Fails, with an ApiException, only before any response has been written. */
  Future<Void> forward(IncomingCall call, ManagerRecord leader) {
    HttpServerRequest request = call.request();
    HttpServerResponse response = request.response();
    boolean grpc = GrpcEndpoint.accepts(request);
    // Each gRPC call gets its own connection. Streams on one connection share a flow-control
    // window, so a slow reader would hold up the others.
    HttpClientAgent callClient =
        grpc
            ? vertx.createHttpClient(
                options(credentials).setProtocolVersion(HttpVersion.HTTP_2).setUseAlpn(true))
            : client;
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

  private static HttpClientOptions options(TlsCredentials credentials) {
    return new HttpClientOptions()
        .setSsl(true)
        .setKeyCertOptions(KeyCertOptions.wrap(credentials.keyManagers()))
        .setTrustOptions(TrustOptions.wrap(credentials.trustManager(CertificateRole.MANAGER)))
        .setVerifyHost(false)
        .setKeepAliveTimeout(IDLE_SECONDS)
        .setConnectTimeout((int) CONNECT_TIMEOUT.toMillis());
  }
}
