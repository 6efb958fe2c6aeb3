package dev.muster.gateway.server;

import com.google.protobuf.Message;
import dev.muster.api.v1.ApiError;
import io.vertx.core.Future;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.grpc.common.GrpcStatus;
import io.vertx.grpc.server.GrpcServerRequest;
import io.vertx.grpc.server.GrpcServerResponse;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;

/** Writes a response as gRPC messages and a status. */
final class GrpcResponseWriter implements ResponseWriter {
  private static final String TRUNCATION_NOTE = " [cut to fit this client's limit on headers]";
  private static final int OTHER_HEADER_BYTES = 512;
  private static final int LONGEST_STATUS_BYTES = 1 << 20;

  private final HttpConnection connection;
  private final GrpcServerResponse<?, Message> response;
  private final HttpServerResponse httpResponse;
  private boolean opened;

  GrpcResponseWriter(GrpcServerRequest<?, Message> request, HttpServerResponse httpResponse) {
    this.httpResponse = httpResponse;
    connection = request.connection();
    response = request.response();
  }

  /** Rejects a call that has not yet been handed to a gRPC service. */
  static void refuse(HttpServerResponse response, ApiError error) {
    response
        .putHeader(HttpHeaders.CONTENT_TYPE, "application/grpc")
        .putHeader("grpc-status", Integer.toString(GrpcStatus.valueOf(error.getCode()).code))
        .putHeader("grpc-message", escaped(error.getMessage()))
        .end();
  }

  @Override
  public void writeHeaders() {
    if (!opened) response.writeHead();
    opened = true;
  }

  @Override
  public Future<Void> write(Message message) {
    opened = true;
    return response.write(ResponseWriter.withStaleReason(message, httpResponse));
  }

  @Override
  public void onDisconnect(Runnable action) {
    // The gRPC handlers are not called if a client disconnects after its request has ended.
    httpResponse.closeHandler(closed -> action.run());
  }

  @Override
  public void end() {
    response.end();
  }

  @Override
  public void fail(ApiError error) {
    response
        .status(GrpcStatus.valueOf(error.getCode()))
        .statusMessage(truncate(error.getMessage()))
        .end();
  }

  /**
   * Truncates a status message. It travels in headers, and a client whose header limit is exceeded
   * sees no status at all.
   */
  private String truncate(String message) {
    long limit = Math.min(connection.remoteSettings().getMaxHeaderListSize(), LONGEST_STATUS_BYTES);
    long room = limit - OTHER_HEADER_BYTES;
    int end = 0;
    while (end < message.length()) {
      int next = message.offsetByCodePoints(end, 1);
      room -= escaped(message.substring(end, next)).length();
      if (room < 0) return message.substring(0, end) + TRUNCATION_NOTE;
      end = next;
    }
    return message;
  }

  private static String escaped(String text) {
    return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20").replace("*", "%2A");
  }
}
