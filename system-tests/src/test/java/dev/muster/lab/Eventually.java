package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ThrowingRunnable;

/** Waits on conditions, with one generous deadline for all tests. */
public final class Eventually {
  /** Long enough for a busy machine. Only a failing test ever spends it. */
  static final Duration PATIENCE = Duration.ofSeconds(90);

  private Eventually() {}

  /** Repeats the assertions until they hold. */
  public static void eventually(ThrowingRunnable assertions) {
    patiently().untilAsserted(assertions);
  }

  /** Repeats the assertions until they have held for so long without a break. */
  public static void steadily(Duration time, ThrowingRunnable assertions) {
    patiently().during(time).untilAsserted(assertions);
  }

  /** Looks again and again until one of the things is as sought, and returns it. */
  @CanIgnoreReturnValue
  public static <T> T first(String what, Callable<List<T>> things, Predicate<T> sought) {
    return patiently().alias(what).until(things, list -> list.stream().anyMatch(sought)).stream()
        .filter(sought)
        .findFirst()
        .orElseThrow();
  }

  static void until(String what, Callable<Boolean> condition) {
    patiently().alias(what).pollInterval(Duration.ofMillis(50)).until(condition);
  }

  private static ConditionFactory patiently() {
    return Awaitility.await()
        .atMost(PATIENCE)
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(200));
  }
}
