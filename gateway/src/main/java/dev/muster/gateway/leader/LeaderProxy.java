package dev.muster.gateway.leader;

import dev.muster.gateway.server.GrpcEndpoint;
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
import io.vertx.core.MultiMap;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Base64;
import java.util.Locale;
import java.util.Set;

/** Forwards calls unchanged to the leader's gateway, with the caller's certificate in a header. */
final class LeaderProxy {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(2);
  private static final int IDLE_SECONDS = 5;
  private static final int MAX_CONNECTIONS = 10_000;
  private static final Set<String> HOP_BY_HOP_HEADERS =
      Set.of(
          "connection",
          "keep-alive",
          "transfer-encoding",
          "upgrade",
          "http2-settings",
          "host",
          MusterHeaders.CALLER);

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
    boolean grpc = GrpcEndpoint.accepts(request);
    // Each gRPC call gets its own connection. Streams on one connection share a flow-control
    // window, so a slow reader would hold up the others.
    HttpClientAgent callClient =
        grpc
            ? vertx.createHttpClient(
                options(credentials).setProtocolVersion(HttpVersion.HTTP_2).setUseAlpn(true))
            : client;
    Promise<Void> finished = Promise.promise();
    request
        .response()
        .closeHandler(finished::tryComplete)
        .exceptionHandler(finished::tryFail)
        .endHandler(finished::tryComplete);
    if (grpc) finished.future().onComplete(done -> callClient.close());
    String address = ManagerList.address(leader);
    return callClient
        .request(
            new RequestOptions()
                .setHost(leader.getHost())
                .setPort(leader.getGatewayPort())
                .setMethod(request.method())
                .setURI(request.uri()))
        .recover(
            cause ->
                Future.failedFuture(
                    new ApiException(
                        ErrorCode.UNAVAILABLE,
                        "cannot reach the leader at "
                            + address
                            + ": "
                            + cause.getMessage()
                            + ". Nothing was changed")))
        .compose(
            upstream -> {
              finished
                  .future()
                  .onComplete(
                      done -> {
                        if (!request.response().ended()) upstream.reset();
                      });
              return send(call, upstream)
                  .recover(
                      cause -> Future.failedFuture(connectionLost(address, call.requirement())));
            })
        .onSuccess(answer -> answer(answer, request.response()))
        .mapEmpty();
  }

  private static Future<HttpClientResponse> send(IncomingCall call, HttpClientRequest upstream) {
    HttpServerRequest request = call.request();
    copyHeaders(request.headers(), upstream.headers());
    if (request.authority() != null) upstream.authority(request.authority());
    upstream.putHeader(
        MusterHeaders.CALLER,
        Base64.getEncoder().encodeToString(call.caller().map(Pem::bytes).orElse(new byte[0])));
    upstream.putHeader(MusterHeaders.CONNECTION, MusterHeaders.connectionId(request));
    upstream.exceptionHandler(cause -> {});
    if (call.body().isPresent()) {
      upstream.headers().remove(HttpHeaders.EXPECT).remove(HttpHeaders.CONTENT_LENGTH);
      return upstream.send(call.body().get());
    }
    upstream.setChunked(
        !upstream.headers().contains(HttpHeaders.CONTENT_LENGTH)
            && !request.method().equals(HttpMethod.GET));
    upstream.continueHandler(go -> request.response().writeContinue());
    upstream.sendHead();
    // A truncated body must not look complete to the leader.
    request.pipe().endOnFailure(false).to(upstream).onFailure(cause -> upstream.reset());
    return upstream.response();
  }

  private static void answer(HttpClientResponse answer, HttpServerResponse response) {
    if (response.closed()) return;
    copyHeaders(answer.headers(), response.setStatusCode(answer.statusCode()).headers());
    // A gRPC error is a single frame, whose headers are also its trailers.
    boolean streams =
        !answer.headers().contains(HttpHeaders.CONTENT_LENGTH)
            && !answer.headers().contains("grpc-status")
            && answer.statusCode() != HttpURLConnection.HTTP_NO_CONTENT;
    if (streams) response.setChunked(true).writeHead();
    answer
        .pipe()
        .endOnComplete(false)
        .to(response)
        .onFailure(cause -> response.reset())
        .onSuccess(
            done -> {
              if (!answer.trailers().isEmpty()) response.trailers().addAll(answer.trailers());
              response.end();
            });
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

  private static void copyHeaders(MultiMap from, MultiMap to) {
    for (String name : from.names()) {
      if (!name.startsWith(":") && !HOP_BY_HOP_HEADERS.contains(name.toLowerCase(Locale.ROOT)))
        to.set(name, from.getAll(name));
    }
  }
}
