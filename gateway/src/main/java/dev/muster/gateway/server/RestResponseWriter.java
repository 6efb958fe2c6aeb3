package dev.muster.gateway.server;

import com.google.protobuf.Message;
import dev.muster.api.v1.ApiError;
import dev.muster.model.ErrorCode;
import dev.muster.rest.RestJson;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.time.Duration;

/** Writes a response as one JSON document, or as a stream with one document on each line. */
final class RestResponseWriter implements ResponseWriter {
  static final String JSON = "application/json";
  static final String JSON_LINES = "application/x-ndjson";

  private static final Duration KEEP_ALIVE = Duration.ofSeconds(1);

  private final HttpServerRequest request;
  private final HttpServerResponse response;
  private final boolean streaming;
  private String document = "";

  RestResponseWriter(HttpServerRequest request, boolean streaming) {
    this.request = request;
    this.response = request.response();
    this.streaming = streaming;
  }

  /** Sends empty lines periodically, so that a client can tell an idle stream from a dead one. */
  void keepAlive(Vertx vertx) {
    vertx.setPeriodic(
        KEEP_ALIVE.toMillis(),
        timer -> {
          if (response.ended() || response.closed()) vertx.cancelTimer(timer);
          else if (response.headWritten() && !response.writeQueueFull()) response.write("\n");
        });
  }

  static void respond(HttpServerResponse response, int status, String json) {
    response.setStatusCode(status).putHeader(HttpHeaders.CONTENT_TYPE, JSON).end(json + "\n");
  }

  static void refuse(HttpServerResponse response, ApiError error) {
    respond(response, status(error), RestJson.print(error));
  }

  @Override
  public void writeHeaders() {
    if (response.headWritten()) return;
    response.putHeader(HttpHeaders.CONTENT_TYPE, JSON_LINES);
    HttpRelay.beginStream(request);
  }

  @Override
  public Future<Void> write(Message message) {
    String json = RestJson.print(ResponseWriter.withStaleReason(message, response));
    if (streaming) {
      writeHeaders();
      return response.write(json + "\n");
    }
    document = json;
    return Future.succeededFuture();
  }

  @Override
  public void onDisconnect(Runnable action) {
    response.closeHandler(closed -> action.run()).exceptionHandler(cause -> action.run());
  }

  @Override
  public void end() {
    if (streaming) {
      writeHeaders();
      response.end();
    } else {
      respond(response, 200, document);
    }
  }

  @Override
  public void fail(ApiError error) {
    if (response.headWritten()) response.end(RestJson.errorLine(error) + "\n");
    else refuse(response, error);
  }

  private static int status(ApiError error) {
    return switch (ErrorCode.valueOf(error.getCode())) {
      case INVALID_ARGUMENT -> 400;
      case UNAUTHENTICATED -> 401;
      case PERMISSION_DENIED -> 403;
      case NOT_FOUND -> 404;
      case ALREADY_EXISTS, ABORTED, FAILED_PRECONDITION -> 409;
      case OUT_OF_RANGE -> 410;
      case RESOURCE_EXHAUSTED -> error.equals(RequestBodyReader.tooLarge().toError()) ? 413 : 429;
      case UNIMPLEMENTED -> 501;
      case UNAVAILABLE -> 503;
      case DEADLINE_EXCEEDED -> 504;
      case UNKNOWN, INTERNAL -> 500;
    };
  }
}
