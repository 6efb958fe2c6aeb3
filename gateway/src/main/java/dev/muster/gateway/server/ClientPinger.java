package dev.muster.gateway.server;

import dev.muster.time.PeriodicTimer;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.time.Duration;

/**
 * Ends a call whose client no longer answers HTTP/2 pings. A command may print nothing for hours,
 * and TCP takes a quarter of an hour to give up on a host that has vanished.
 */
final class ClientPinger {
  private static final int UNANSWERED_PINGS_ALLOWED = 4;

  private final Vertx vertx;
  private final HttpServerRequest request;
  private int unanswered;

  private ClientPinger(Vertx vertx, HttpServerRequest request) {
    this.vertx = vertx;
    this.request = request;
  }

  /** Pings the call's connection until the call ends. */
  static void watch(Vertx vertx, HttpServerRequest request, Duration interval) {
    PeriodicTimer.start(vertx, interval, new ClientPinger(vertx, request)::ping);
  }

  private void ping(long timer) {
    HttpServerResponse response = request.response();
    if (response.ended() || response.closed()) {
      vertx.cancelTimer(timer);
    } else if (unanswered++ < UNANSWERED_PINGS_ALLOWED) {
      request
          .connection()
          .ping(Buffer.buffer(new byte[Long.BYTES]))
          .onSuccess(pong -> unanswered = 0);
    } else {
      vertx.cancelTimer(timer);
      request.connection().close();
    }
  }
}
