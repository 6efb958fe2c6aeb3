package dev.muster.gateway.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetSocket;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A client that reaches a server through a relay on loopback, which can stop passing bytes on. */
class ClientPingerTest {
  private static final Duration INTERVAL = Duration.ofMillis(200);
  private static final int MORE_PINGS_THAN_MAY_BE_MISSED = 8;

  private final Vertx vertx = Vertx.vertx();
  private final NetClient relayClient = vertx.createNetClient();
  private final HttpClientAgent client =
      vertx.createHttpClient(
          new HttpClientOptions()
              .setProtocolVersion(HttpVersion.HTTP_2)
              .setHttp2ClearTextUpgrade(false));
  private final AtomicBoolean vanished = new AtomicBoolean();
  private final AtomicBoolean closed = new AtomicBoolean();
  private final AtomicInteger pings = new AtomicInteger();

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void aQuietClientStaysAndOneThatHasVanishedIsDropped() {
    int server =
        vertx
            .createHttpServer()
            .requestHandler(
                request -> {
                  request.response().closeHandler(gone -> closed.set(true));
                  ClientPinger.watch(vertx, request, INTERVAL);
                })
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    int relay =
        vertx
            .createNetServer()
            .connectHandler(near -> relay(near, server))
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    HttpClientRequest call = client.request(HttpMethod.POST, relay, "127.0.0.1", "/").await();
    call.connection().pingHandler(ping -> pings.incrementAndGet());
    call.setChunked(true).write("start").await();

    Awaitility.await().until(() -> pings.get() >= MORE_PINGS_THAN_MAY_BE_MISSED);
    assertThat(closed).isFalse();

    vanished.set(true);
    Awaitility.await().untilTrue(closed);
  }

  private void relay(NetSocket near, int port) {
    near.pause();
    relayClient
        .connect(port, "127.0.0.1")
        .onSuccess(
            far -> {
              copy(far, near);
              copy(near, far);
              near.resume();
            });
  }

  private void copy(NetSocket from, NetSocket to) {
    from.handler(
        bytes -> {
          if (!vanished.get()) to.write(bytes);
        });
  }
}
