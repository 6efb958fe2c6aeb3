package dev.muster.console.live;

import dev.muster.api.v1.ClusterNotice;
import dev.muster.api.v1.WatchClusterRequest;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.rest.ApiRoute;
import io.vertx.core.Vertx;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;

/**
 * Tells every open page when to read again, and whether the cluster is being heard. All pages share
 * one watch of the cluster.
 */
public final class ChangeFeed {
  private static final Duration HEARTBEAT = Duration.ofMillis(500);
  private static final Duration MAX_SILENCE = Duration.ofMillis(2_500);
  private static final Duration RETRY_DELAY = Duration.ofMillis(500);

  private final ClusterClient client;
  private final Set<ServerWebSocket> pages = new HashSet<>();
  private long version;
  private long heardNanos = System.nanoTime();
  private String trouble = "";
  private boolean denied;
  private long currentNanos = heardNanos;

  public ChangeFeed(ClusterClient client) {
    this.client = client;
  }

  public void start(Vertx vertx, Executor threads) {
    threads.execute(this::watch);
    vertx.setPeriodic(HEARTBEAT.toMillis(), fired -> send());
  }

  public void add(ServerWebSocket page) {
    page.closeHandler(closed -> remove(page));
    synchronized (this) {
      pages.add(page);
    }
    send();
  }

  /** Has every page read again. */
  public void announce() {
    synchronized (this) {
      version++;
    }
    send();
  }

  private synchronized void remove(ServerWebSocket page) {
    pages.remove(page);
  }

  private void watch() {
    var request = WatchClusterRequest.getDefaultInstance();
    try {
      while (true) {
        try {
          client.stream(
              ApiRoute.WATCH_CLUSTER, request, ClusterNotice.getDefaultInstance(), this::hear);
        } catch (CallException failure) {
          setTrouble(failure.getMessage(), failure.kind() == CallException.Kind.DENIED);
        }
        Thread.sleep(RETRY_DELAY.toMillis());
      }
    } catch (InterruptedException | CancellationException closed) {
      Thread.currentThread().interrupt();
    }
  }

  private void hear(ClusterNotice notice) {
    setTrouble(notice.getStale(), /* refused= */ false);
    if (notice.getChanged()) announce();
  }

  private synchronized void setTrouble(String message, boolean refused) {
    denied = refused;
    trouble = message;
    heardNanos = System.nanoTime();
    if (message.isEmpty()) currentNanos = heardNanos;
  }

  private void send() {
    String message;
    List<ServerWebSocket> open;
    synchronized (this) {
      boolean silent = trouble.isEmpty() && System.nanoTime() - heardNanos > MAX_SILENCE.toNanos();
      String why = silent ? "the gateway has stopped answering" : trouble;
      long age = Duration.ofNanos(System.nanoTime() - currentNanos).toMillis();
      message =
          JsonObject.of("version", version, "trouble", why, "denied", denied, "age", age).encode();
      open = List.copyOf(pages);
    }
    for (ServerWebSocket page : open) {
      try {
        if (!page.writeQueueFull()) page.writeTextMessage(message);
      } catch (IllegalStateException closed) {
        remove(page);
      }
    }
  }
}
