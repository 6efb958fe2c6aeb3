package dev.muster.gateway.leader;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ManagerList;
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

/**
 * Forwards calls unchanged to the leader's gateway, with the caller's certificate in a header.
 */
final class LeaderProxy {
  private static final Duration CONNECT_TIME = Duration.ofSeconds(2);
  private static final int IDLE_SECONDS = 5;
  private static final int CONNECTIONS = 10_000;
  private static final Set<String> OF_ONE_HOP =
      Set.of(
          "connection",
          "keep-alive",
          "transfer-encoding",
          "upgrade",
          "http2-settings",
          "host",
          MusterHeaders.CALLER);

  private final Vertx vertx;
  private final TlsCredentials manager;
  private final HttpClientAgent client;

  LeaderProxy(Vertx vertx, TlsCredentials manager) {
    this.vertx = vertx;
    this.manager = manager;
    client =
        vertx.createHttpClient(options(manager), new PoolOptions().setHttp1MaxSize(CONNECTIONS));
  }

  /**
   * Forwards the call. Fails, with an ApiException, only before any response has been written.
   */
  Future<Void> pass(IncomingCall visit, ManagerRecord leader) {
    HttpServerRequest request = visit.request();
    boolean grpc = EarlyErrorResponses.isGrpc(request);
    // Each gRPC call gets its own connection. Streams on one connection share a flow-control
    // window, so a slow reader would hold up the others.
    HttpClientAgent own =
        grpc
            ? vertx.createHttpClient(
                options(manager).setProtocolVersion(HttpVersion.HTTP_2).setUseAlpn(true))
            : client;
    Promise<Void> over = Promise.promise();
    request
        .response()
        .closeHandler(over::tryComplete)
        .exceptionHandler(over::tryFail)
        .endHandler(over::tryComplete);
    if (grpc) over.future().onComplete(done -> own.close());
    String address = ManagerList.address(leader);
    return own.request(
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
            out -> {
              over.future()
                  .onComplete(
                      done -> {
                        if (!request.response().ended()) out.reset();
                      });
              return send(visit, out)
                  .recover(cause -> Future.failedFuture(lost(address, visit.purpose())));
            })
        .onSuccess(answer -> answer(answer, request.response()))
        .mapEmpty();
  }

  private static Future<HttpClientResponse> send(IncomingCall visit, HttpClientRequest out) {
    HttpServerRequest request = visit.request();
    copy(request.headers(), out.headers());
    if (request.authority() != null) out.authority(request.authority());
    out.putHeader(
        MusterHeaders.CALLER,
        Base64.getEncoder().encodeToString(visit.caller().map(Pem::bytes).orElse(new byte[0])));
    out.putHeader(MusterHeaders.CONNECTION, MusterHeaders.connection(request));
    out.exceptionHandler(cause -> {});
    if (visit.body().isPresent()) {
      out.headers().remove(HttpHeaders.EXPECT).remove(HttpHeaders.CONTENT_LENGTH);
      return out.send(visit.body().get());
    }
    out.setChunked(
        !out.headers().contains(HttpHeaders.CONTENT_LENGTH)
            && !request.method().equals(HttpMethod.GET));
    out.continueHandler(go -> request.response().writeContinue());
    out.sendHead();
    // A truncated body must not look complete to the leader.
    request.pipe().endOnFailure(false).to(out).onFailure(cause -> out.reset());
    return out.response();
  }

  private static void answer(HttpClientResponse answer, HttpServerResponse response) {
    if (response.closed()) return;
    copy(answer.headers(), response.setStatusCode(answer.statusCode()).headers());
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

  private static ApiException lost(String address, LeaderRequirement purpose) {
    String words = "lost the connection to the leader at " + address;
    return purpose == LeaderRequirement.CHANGE
        ? new ApiException(ErrorCode.DEADLINE_EXCEEDED, words + "; the change may still land")
        : new ApiException(ErrorCode.UNAVAILABLE, words);
  }

  private static HttpClientOptions options(TlsCredentials manager) {
    return new HttpClientOptions()
        .setSsl(true)
        .setKeyCertOptions(KeyCertOptions.wrap(manager.keyManagers()))
        .setTrustOptions(TrustOptions.wrap(manager.trusting(CertificateRole.MANAGER)))
        .setVerifyHost(false)
        .setKeepAliveTimeout(IDLE_SECONDS)
        .setConnectTimeout((int) CONNECT_TIME.toMillis());
  }

  private static void copy(MultiMap from, MultiMap to) {
    for (String name : from.names()) {
      if (!name.startsWith(":") && !OF_ONE_HOP.contains(name.toLowerCase(Locale.ROOT)))
        to.set(name, from.getAll(name));
    }
  }
}
