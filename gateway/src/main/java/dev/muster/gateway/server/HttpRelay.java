package dev.muster.gateway.server;

import dev.muster.rest.MusterHeaders;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * Streams one HTTP request to another server and its response back, with backpressure both ways.
 * Calls to the leader and to the engine both go through here.
 *
 * <p>Vert.x's own proxy library (vertx-http-proxy) cannot do this job. It drops trailers, which
 * hold a gRPC call's status, and cannot send on an HTTP/2 body of unknown length. It holds back the
 * headers until the body begins, and buffers a whole response, however long, for an HTTP/1.0
 * client.
 */
public final class HttpRelay {
  private static final Set<String> HOP_BY_HOP_HEADERS =
      Set.of(
          "connection",
          "keep-alive",
          "transfer-encoding",
          "upgrade",
          "http2-settings",
          "host",
          MusterHeaders.CALLER);

  private HttpRelay() {}

  /**
   * Sends the request on. Headers that the upstream request already has are kept.
   *
   * @param body present if the body has already been read; otherwise the request must be paused
   */
  public static Future<HttpClientResponse> send(
      HttpServerRequest request, Optional<Buffer> body, HttpClientRequest upstream) {
    MultiMap own = MultiMap.caseInsensitiveMultiMap().addAll(upstream.headers());
    copyHeaders(request.headers(), upstream.headers());
    own.forEach((name, value) -> upstream.putHeader(name, value));
    upstream.exceptionHandler(cause -> {});
    if (body.isPresent()) {
      upstream.headers().remove(HttpHeaders.EXPECT).remove(HttpHeaders.CONTENT_LENGTH);
      return upstream.send(body.get());
    }
    upstream.setChunked(hasBodyOfUnknownLength(request));
    upstream.continueHandler(go -> request.response().writeContinue());
    upstream.sendHead();
    // A truncated body must not look complete to the other server.
    request.pipe().endOnFailure(false).to(upstream).onFailure(cause -> upstream.reset());
    return upstream.response();
  }

  /** Sends the response back. After a failure, the caller must reset the client's response. */
  public static Future<Void> respond(HttpServerRequest request, HttpClientResponse upstream) {
    HttpServerResponse response = request.response();
    if (response.closed()) return Future.succeededFuture();
    copyHeaders(upstream.headers(), response.setStatusCode(upstream.statusCode()).headers());
    // A gRPC error is a single frame, whose headers are also its trailers.
    boolean bodiless =
        request.method().equals(HttpMethod.HEAD)
            || Set.of(204, 304).contains(upstream.statusCode())
            || upstream.headers().contains("grpc-status");
    // Send the headers now: a client waiting for a container takes them to mean the wait has begun.
    if (!bodiless && !upstream.headers().contains(HttpHeaders.CONTENT_LENGTH)) beginStream(request);
    return upstream
        .pipe()
        .endOnComplete(false)
        .to(response)
        .compose(
            done -> {
              if (!upstream.trailers().isEmpty()) response.trailers().addAll(upstream.trailers());
              return response.end();
            });
  }

  /** Sends the headers of a response whose length is not known. */
  public static void beginStream(HttpServerRequest request) {
    HttpServerResponse response = request.response();
    if (request.version() != HttpVersion.HTTP_1_0) response.setChunked(true).writeHead();
    // HTTP/1.0 has no chunks, so the body ends with the connection, and writeHead would throw.
    else response.bodyEndHandler(end -> request.connection().close()).write("");
  }

  private static boolean hasBodyOfUnknownLength(HttpServerRequest request) {
    if (request.headers().contains(HttpHeaders.CONTENT_LENGTH)) return false;
    return request.version() == HttpVersion.HTTP_2
        ? !request.method().equals(HttpMethod.GET)
        : request.headers().contains(HttpHeaders.TRANSFER_ENCODING);
  }

  private static void copyHeaders(MultiMap from, MultiMap to) {
    for (String name : from.names()) {
      if (!name.startsWith(":") && !HOP_BY_HOP_HEADERS.contains(name.toLowerCase(Locale.ROOT)))
        to.set(name, from.getAll(name));
    }
  }
}
