package dev.muster.gateway.leader;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.RestJson;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.grpc.common.GrpcStatus;
import java.net.HttpURLConnection;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;

/** Rejects a call before it reaches an API, in a form that gRPC, REST and Docker clients read. */
final class EarlyErrorResponses {
  private EarlyErrorResponses() {}

  static boolean isGrpc(HttpServerRequest request) {
    return request.version() == HttpVersion.HTTP_2
        && String.valueOf(request.getHeader(HttpHeaders.CONTENT_TYPE))
            .startsWith("application/grpc");
  }

  static void send(HttpServerRequest request, ApiException refusal) {
    HttpServerResponse response = request.response();
    if (response.closed() || response.headWritten()) return;
    if (!request.isEnded()) request.handler(ignored -> {}).resume();
    if (isGrpc(request)) {
      response
          .putHeader(HttpHeaders.CONTENT_TYPE, "application/grpc")
          .putHeader(
              "grpc-status", Integer.toString(GrpcStatus.valueOf(refusal.status().name()).code))
          .putHeader(
              "grpc-message",
              URLEncoder.encode(refusal.getMessage(), StandardCharsets.UTF_8).replace("+", "%20"))
          .end();
    } else {
      response
          .setStatusCode(
              refusal.status() == ErrorCode.UNAVAILABLE
                  ? HttpURLConnection.HTTP_UNAVAILABLE
                  : HttpURLConnection.HTTP_GATEWAY_TIMEOUT)
          .putHeader(HttpHeaders.CONTENT_TYPE, "application/json")
          .end(RestJson.print(refusal.toError()) + "\n");
    }
  }
}
