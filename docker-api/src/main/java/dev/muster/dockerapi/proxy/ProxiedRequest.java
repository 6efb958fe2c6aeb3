package dev.muster.dockerapi.proxy;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.util.Locale;
import java.util.Set;

/** Streams one request to the engine and its response back, with backpressure both ways. */
final class ProxiedRequest {
  private static final Set<String> HOP_BY_HOP_HEADERS =
      Set.of("connection", "keep-alive", "transfer-encoding", "expect", "host", "te");

  private ProxiedRequest() {}

  static Future<Void> run(DockerRequest call, HttpClientRequest upstream) {
    HttpServerRequest request = call.request();
    // Pass on a disconnect, so that the engine cancels a build or a pull.
    request.response().closeHandler(left -> upstream.connection().close());
    if (request.response().closed()) return upstream.connection().close();
    copyHeaders(request.headers(), upstream.headers());
    if (call.isBodyConsumed()) {
      upstream.headers().remove(HttpHeaders.CONTENT_LENGTH);
      call.body().onSuccess(upstream::end);
    } else {
      if (request.headers().contains(HttpHeaders.EXPECT, HttpHeaders.CONTINUE, true))
        request.response().writeContinue();
      upstream.setChunked(request.headers().contains(HttpHeaders.TRANSFER_ENCODING));
      request.pipe().endOnFailure(false).to(upstream);
    }
    return upstream
        .response()
        .recover(
            cause ->
                Future.failedFuture(
                    new ApiException(
                        ErrorCode.UNAVAILABLE, "the engine did not answer: " + cause.getMessage())))
        .compose(answer -> answer(request, answer));
  }

  private static Future<Void> answer(HttpServerRequest request, HttpClientResponse answer) {
    HttpServerResponse response = request.response().setStatusCode(answer.statusCode());
    copyHeaders(answer.headers(), response.headers());
    boolean bodiless =
        request.method().equals(HttpMethod.HEAD) || Set.of(204, 304).contains(answer.statusCode());
    // Send the headers now: a client waiting for a container takes them to mean the wait has begun.
    if (!bodiless && !answer.headers().contains(HttpHeaders.CONTENT_LENGTH))
      response.setChunked(true).writeHead();
    return answer.pipe().endOnFailure(false).to(response);
  }

  private static void copyHeaders(MultiMap from, MultiMap to) {
    from.names().stream()
        .filter(name -> !HOP_BY_HOP_HEADERS.contains(name.toLowerCase(Locale.ROOT)))
        .forEach(name -> to.set(name, from.getAll(name)));
  }
}
