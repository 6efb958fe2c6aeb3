package dev.muster.gateway.server;

import dev.muster.model.ApiException;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;

/** Rejects a call before it reaches an API, in a form that gRPC, REST and Docker clients read. */
public final class EarlyErrorResponses {
  private EarlyErrorResponses() {}

  public static void send(HttpServerRequest request, ApiException refusal) {
    HttpServerResponse response = request.response();
    if (response.closed() || response.headWritten()) return;
    if (!request.isEnded()) request.handler(ignored -> {}).resume();
    if (GrpcEndpoint.accepts(request)) GrpcResponseWriter.refuse(response, refusal.toError());
    else RestResponseWriter.refuse(response, refusal.toError());
  }
}
