package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;

import dev.muster.api.v1.Cause;
import io.github.resilience4j.core.IntervalFunction;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides whether and when to retry a failed pull: quickly at first, then at a steady pace. */
final class PullBackoff {
  private static final int QUICK_RETRIES = 7;
  private static final double GROWTH = 1.7;
  private static final double JITTER = 0.05;

  private final Duration retryBudget;
  private final Retry.AsyncContext<Void> retry;
  private @Nullable Instant firstDenial;

  PullBackoff(PullTimeouts timeouts) {
    retryBudget = timeouts.retryBudget();
    IntervalFunction quick =
        IntervalFunction.ofExponentialRandomBackoff(
            jitterMidpoint(timeouts.firstRetry()), GROWTH, JITTER);
    IntervalFunction steady =
        IntervalFunction.ofRandomized(jitterMidpoint(timeouts.steadyRetry()), JITTER);
    RetryConfig config =
        RetryConfig.custom()
            .maxAttempts(Integer.MAX_VALUE)
            .intervalFunction(
                failures -> (failures <= QUICK_RETRIES ? quick : steady).apply(failures))
            .retryOnException(failure -> isRetryable(PullException.of(failure).kind()))
            .build();
    retry = Retry.of("pull", config).asyncContext();
  }

  /** The delay before the next attempt. Empty if the pull should give up. */
  Optional<Duration> nextDelay(PullException failure, Instant now) {
    if (isDenial(failure.kind())) {
      if (firstDenial == null) firstDenial = now;
      if (!now.isBefore(firstDenial.plus(retryBudget))) return Optional.empty();
    }
    long millis = retry.onError(failure);
    return millis < 0 ? Optional.empty() : Optional.of(Duration.ofMillis(millis));
  }

  /** Whether the registry answered that it has no such image for this user. */
  static boolean isDenial(Cause cause) {
    return cause == CAUSE_IMAGE_NOT_FOUND || cause == CAUSE_IMAGE_REFUSED;
  }

  private static boolean isRetryable(Cause cause) {
    return cause != CAUSE_IMAGE_INVALID && cause != CAUSE_IMAGE_WRONG_PLATFORM;
  }

  /** The interval to jitter around, chosen so that no delay falls below the given minimum. */
  private static long jitterMidpoint(Duration minimum) {
    return (long) Math.ceil(minimum.toMillis() / (1 - JITTER));
  }
}
