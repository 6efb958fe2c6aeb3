package dev.muster.cli.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a demoted manager's services leave behind in a process that keeps running. */
class ServerProcessTest {
  private final ServerProcess process = new ServerProcess();
  private final ServerProcess scope = process.newScope();
  private int port;

  @BeforeEach
  void listen() throws IOException {
    try (var free = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    process.startMonitoringServer(HostAddresses.LOOPBACK, port);
  }

  @AfterEach
  void stop() {
    process.vertx().close().await();
  }

  @Test
  void aClosedScopeIsNoLongerScraped() throws IOException {
    var scrapes = new AtomicInteger();
    scope.beforeScrape(() -> Future.succeededFuture(scrapes.incrementAndGet()));
    assertThat(status("/metrics")).isEqualTo(200);

    scope.shutDown();

    assertThat(status("/metrics")).isEqualTo(200);
    assertThat(scrapes).hasValue(1);
  }

  @Test
  void aStoppedServiceIsNoLongerCheckedForLiveness() throws IOException {
    var loop = new AtomicReference<Context>();
    scope.deploy("cannot start", context -> Future.succeededFuture(loop.getAndSet(context)));
    scope.shutDown();

    var block = new Semaphore(0);
    loop.get().runOnContext(turn -> block.acquireUninterruptibly());
    try {
      assertThat(status("/healthz")).isEqualTo(200);
    } finally {
      block.release();
    }
  }

  private int status(String path) throws IOException {
    URI url = URI.create("http://" + HostAddresses.LOOPBACK + ":" + port + path);
    return ((HttpURLConnection) url.toURL().openConnection(Proxy.NO_PROXY)).getResponseCode();
  }
}
