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
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Tells every open page when to read again, and whether the cluster is being heard. All pages share
 * one watch of the cluster.
 */
public final class ChangeFeed {
  private static final Duration HEARTBEAT = Duration.ofMillis(500);
  private static final Duration MAX_SILENCE = Duration.ofMillis(2_500);
  private static final Duration MAX_SILENCE_FOR_READS = Duration.ofSeconds(6);
  private static final Duration RETRY_DELAY = Duration.ofMillis(500);

  private final ClusterClient client;
  private final Set<ServerWebSocket> pages = new HashSet<>();
  private long version;
  private long heardNanos = System.nanoTime();
  private boolean everHeard;
  private String trouble = "";
  private CallException.@Nullable Kind failure;
  private long currentNanos = heardNanos;

  public ChangeFeed(ClusterClient client) {
    this.client = client;
  }

  public void start(Vertx vertx, ExecutorService threads) {
    threads.execute(() -> keepWatching(threads));
    vertx.setPeriodic(HEARTBEAT.toMillis(), fired -> send());
  }

  public void add(ServerWebSocket page) {
    page.closeHandler(closed -> remove(page));
    synchronized (this) {
      pages.add(page);
    }
    send();
  }

  /** Counts the changes that pages have been told of. */
  public synchronized long version() {
    return version;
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

  private void keepWatching(ExecutorService threads) {
    try {
      while (true) {
        var heard = new AtomicBoolean();
        Future<?> watch = threads.submit(() -> watch(heard));
        // Another manager may answer, long before the connection to a lost one times out.
        do Thread.sleep(RETRY_DELAY.toMillis());
        while (!watch.isDone() && !(heard.get() && isSilent()));
        watch.cancel(true);
      }
    } catch (InterruptedException | RejectedExecutionException closed) {
      Thread.currentThread().interrupt();
    }
  }

  /** A read may outlast its interrupt, and what it brings then is dropped. */
  private void watch(AtomicBoolean heard) {
    try {
      client.stream(
          ApiRoute.WATCH_CLUSTER,
          WatchClusterRequest.getDefaultInstance(),
          ClusterNotice.getDefaultInstance(),
          notice -> {
            if (Thread.currentThread().isInterrupted()) throw new CancellationException();
            hear(notice);
            heard.set(true);
          });
    } catch (CallException lost) {
      if (!Thread.currentThread().isInterrupted()) setTrouble(lost.getMessage(), lost.kind());
    }
  }

  private void hear(ClusterNotice notice) {
    boolean back = !unreachable().isEmpty();
    setTrouble(notice.getStale(), null);
    if (back || notice.getChanged()) announce();
  }

  private synchronized void setTrouble(String message, CallException.@Nullable Kind kind) {
    failure = kind;
    everHeard = true;
    trouble = message;
    heardNanos = System.nanoTime();
    if (message.isEmpty()) currentNanos = heardNanos;
  }

  /** Why no gateway answers the watch; empty if one does, if only with stale state or a denial. */
  private synchronized String unreachable() {
    if (failure != null) return failure == CallException.Kind.DENIED ? "" : trouble;
    return isSilent() ? "the gateway has stopped answering" : "";
  }

  /** Why a read should be given up; empty if it should not. A short stall is no reason. */
  public synchronized String reasonToGiveUp() {
    boolean brief = System.nanoTime() - heardNanos < MAX_SILENCE_FOR_READS.toNanos();
    return failure == null && brief ? "" : unreachable();
  }

  /** A first connection from a cold process is slow, and no sign of trouble. */
  private synchronized boolean isSilent() {
    return everHeard && System.nanoTime() - heardNanos > MAX_SILENCE.toNanos();
  }

  private void send() {
    String message;
    List<ServerWebSocket> open;
    synchronized (this) {
      String why = trouble.isEmpty() ? unreachable() : trouble;
      String headline =
          failure == CallException.Kind.DENIED ? "Access is refused" : CallException.headline(why);
      long age = Duration.ofNanos(System.nanoTime() - currentNanos).toMillis();
      message =
          JsonObject.of("version", version, "trouble", why, "headline", headline, "age", age)
              .encode();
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
