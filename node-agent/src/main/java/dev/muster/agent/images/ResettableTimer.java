package dev.muster.agent.images;

import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A one-shot timer with at most one pending action. */
final class ResettableTimer {
  private final Vertx vertx;
  private long timer;
  private @Nullable Instant due;

  ResettableTimer(Vertx vertx) {
    this.vertx = vertx;
  }

  /** Schedules the action in place of any pending one. */
  void set(Duration delay, Runnable action) {
    cancel();
    due = Instant.now().plus(delay);
    timer =
        vertx.setTimer(
            Math.max(1, delay.toMillis()),
            id -> {
              due = null;
              action.run();
            });
  }

  void cancel() {
    if (due != null) vertx.cancelTimer(timer);
    due = null;
  }

  @Nullable Instant due() {
    return due;
  }
}
