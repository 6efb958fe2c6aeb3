package dev.muster.time;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PeriodicTimerTest {
  private static final Duration INTERVAL = Duration.ofMillis(20);
  private static final int MISSED = 20;

  private final Vertx vertx = Vertx.vertx();

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void theTicksThatABlockedEventLoopHasMissedAreLeftOut() {
    var ticks = new AtomicInteger();
    Promise<Duration> counted = Promise.promise();
    vertx.runOnContext(
        turn -> {
          var resumed = new long[1];
          PeriodicTimer.start(
              vertx,
              INTERVAL,
              id -> {
                if (ticks.getAndIncrement() == MISSED)
                  counted.complete(Duration.ofNanos(System.nanoTime() - resumed[0]));
              });
          Uninterruptibles.sleepUninterruptibly(INTERVAL.multipliedBy(2 * MISSED));
          resumed[0] = System.nanoTime();
        });

    // A slow machine can only make this longer.
    assertThat(counted.future().await()).isGreaterThanOrEqualTo(INTERVAL.multipliedBy(MISSED / 2));
  }
}
