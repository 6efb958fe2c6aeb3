package dev.muster.benchmark;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;

/** Polls and pauses between measurements. No measured time ends on one of these waits. */
final class BenchmarkWaits {
  /** The peers' default timers add up to more than a test would wait. */
  static final Duration PATIENCE = Duration.ofMinutes(3);

  private static final Duration LOOK = Duration.ofMillis(100);
  private static final Duration REST = Duration.ofMillis(200);

  private BenchmarkWaits() {}

  /** A server that is still starting refuses calls, so a failure only means "not yet". */
  static void until(String what, Callable<Boolean> condition) {
    Awaitility.await(what)
        .atMost(PATIENCE)
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(LOOK)
        .ignoreExceptions()
        .until(condition);
  }

  /** Lets the bookkeeping that follows an engine's last event end. */
  static void forRest() {
    pause(REST);
  }

  static void pause(Duration time) {
    Uninterruptibles.sleepUninterruptibly(time);
  }
}
