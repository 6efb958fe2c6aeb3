package dev.muster.console.pages;

import com.google.common.base.Ticker;
import com.google.common.collect.Comparators;
import dev.muster.console.view.PageUrl;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Paces the updates of open pages. All tabs that show one URL share its reads, and each read is
 * followed by a rest, so a page costs the leader the same however many tabs show it. No tab gets a
 * read that began before a change which it may have heard of.
 */
public final class SharedPageReads {
  private static final int REST_PER_READ_TIME = 3;
  private static final Duration MIN_REST = Duration.ofMillis(100);
  private static final Duration MAX_REST = Duration.ofSeconds(2);

  /** A page, with the count of changes and the ticker's time at which its read began. */
  public record Read(PageRenderer.Rendered page, long version, long startNanos) {}

  /** A URL that is being read, or rests. */
  private static final class Turns {
    @Nullable CompletableFuture<Read> running;
    long runningVersion;
    @Nullable CompletableFuture<Read> next;
  }

  private final Function<PageUrl, PageRenderer.Rendered> renderer;
  private final LongSupplier version;
  private final Ticker ticker;
  private final Function<Duration, Executor> after;
  private final Map<PageUrl, Turns> active = new HashMap<>();

  /**
   * Starts with no page open.
   *
   * @param after gives an executor that runs its task after that delay
   */
  public SharedPageReads(
      Function<PageUrl, PageRenderer.Rendered> renderer,
      LongSupplier version,
      Ticker ticker,
      Function<Duration, Executor> after) {
    this.renderer = renderer;
    this.version = version;
    this.ticker = ticker;
    this.after = after;
  }

  /** Reads at once and on this thread, for a user who has just come to the page. */
  public Read now(PageUrl url) {
    long startVersion = version.getAsLong();
    long start = ticker.read();
    return new Read(renderer.apply(url), startVersion, start);
  }

  /** Joins the read under way if nothing has changed since it began, and else the next one. */
  public synchronized CompletableFuture<Read> refresh(PageUrl url) {
    boolean idle = !active.containsKey(url);
    Turns turns = active.computeIfAbsent(url, unused -> new Turns());
    if (turns.running != null && turns.runningVersion == version.getAsLong()) return turns.running;
    if (turns.next == null) turns.next = new CompletableFuture<>();
    if (idle) after.apply(Duration.ZERO).execute(() -> read(url, turns));
    return turns.next;
  }

  public Duration age(Read read) {
    return Duration.ofNanos(ticker.read() - read.startNanos());
  }

  private void read(PageUrl url, Turns turns) {
    CompletableFuture<Read> waiting;
    synchronized (this) {
      waiting = turns.next;
      if (waiting == null) {
        active.remove(url);
        return;
      }
      turns.next = null;
      turns.running = waiting;
      turns.runningVersion = version.getAsLong();
    }
    Duration rest = MIN_REST;
    try {
      Read read = now(url);
      rest = Comparators.max(rest, age(read).multipliedBy(REST_PER_READ_TIME));
      endTurn(turns);
      waiting.complete(read);
    } catch (RuntimeException failure) {
      endTurn(turns);
      waiting.completeExceptionally(failure);
    }
    after.apply(Comparators.min(rest, MAX_REST)).execute(() -> read(url, turns));
  }

  private synchronized void endTurn(Turns turns) {
    turns.running = null;
  }
}
