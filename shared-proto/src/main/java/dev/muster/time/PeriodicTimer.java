package dev.muster.time;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import java.time.Duration;

/**
 * A periodic timer for code that counts its ticks as a peer's silence. After a pause, Vert.x's own
 * makes up for all the ticks that it missed at once, before the peer could have been heard.
 */
public final class PeriodicTimer {
  private final long minGapNanos;
  private final Handler<Long> onTick;
  private long lastTickNanos = System.nanoTime();

  private PeriodicTimer(Duration interval, Handler<Long> onTick) {
    minGapNanos = interval.toNanos() / 2;
    this.onTick = onTick;
  }

  /** Like {@link Vertx#setPeriodic}, but leaves out the ticks that the event loop has missed. */
  @CanIgnoreReturnValue
  public static long start(Vertx vertx, Duration interval, Handler<Long> onTick) {
    return vertx.setPeriodic(interval.toMillis(), new PeriodicTimer(interval, onTick)::fire);
  }

  private void fire(long id) {
    long now = System.nanoTime();
    if (now - lastTickNanos < minGapNanos) return;
    lastTickNanos = now;
    onTick.handle(id);
  }
}
