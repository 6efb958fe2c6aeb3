package dev.muster.dockerapi.http;

import dev.muster.gateway.api.ResponseStream;
import dev.muster.gateway.server.HttpRelay;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerResponse;
import java.util.function.Consumer;

/** A chunked Docker API response, written no faster than the client reads. */
public final class StreamingResponse {
  private static final int WINDOW_BYTES = 256 << 10;
  private static final int MAX_BACKLOG_BYTES = 16 << 20;

  private final HttpServerResponse response;
  private final Promise<Void> closed = Promise.promise();
  private Future<Void> lastWrite = Future.succeededFuture();
  private long backlog;

  /** Sends the headers at once, because clients wait for them before they start listening. */
  public StreamingResponse(DockerRequest call, String contentType) {
    response = call.http().response();
    response.closeHandler(left -> closed.tryComplete()).endHandler(ended -> closed.tryComplete());
    response.putHeader(HttpHeaders.CONTENT_TYPE, contentType);
    if (response.closed()) closed.tryComplete();
    else HttpRelay.beginStream(call.http());
  }

  public void write(Buffer bytes) {
    if (closed().isComplete()) return;
    if (backlog > MAX_BACKLOG_BYTES) {
      response.reset();
      closed.tryComplete();
      return;
    }
    backlog += bytes.length();
    lastWrite =
        response.write(bytes).andThen(written -> backlog -= bytes.length()).otherwiseEmpty();
  }

  /** Completes when the client disconnects or the response ends. */
  public Future<Void> closed() {
    return closed.future();
  }

  public void end() {
    if (closed.tryComplete()) response.end();
  }

  /** Adapts this response for a native streaming call. The consumer writes each message here. */
  public <T> ResponseStream<T> asResponseStream(Consumer<T> consumer) {
    return new ResponseStream<>() {
      @Override
      public void send(T message) {
        consumer.accept(message);
      }

      @Override
      public Future<Void> drained() {
        return backlog <= WINDOW_BYTES ? Future.succeededFuture() : lastWrite;
      }

      @Override
      public Future<Void> closed() {
        return StreamingResponse.this.closed();
      }
    };
  }
}
