package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_RATE_LIMITED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static java.util.Objects.requireNonNull;

import dev.muster.api.v1.Cause;
import dev.muster.time.SteadyClock;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Limits pulls from one registry: a bulkhead caps how many run at once, and a circuit breaker
 * suspends them while the registry keeps failing.
 */
final class RegistryPullLimiter {
  static final int MAX_CONCURRENT_PULLS = 8;
  static final int FAILURES_TO_PAUSE = 5;

  private final String registry;
  private final Duration pause;
  private final Bulkhead bulkhead;
  private final CircuitBreaker breaker;
  private final Set<Runnable> waiting = new LinkedHashSet<>();
  private @Nullable PullException lastFailure;
  private Instant pausedUntil = Instant.EPOCH;

  RegistryPullLimiter(String registry, Duration pause) {
    this.registry = registry;
    this.pause = pause;
    bulkhead =
        Bulkhead.of(
            registry,
            BulkheadConfig.custom()
                .maxConcurrentCalls(MAX_CONCURRENT_PULLS)
                .maxWaitDuration(Duration.ZERO)
                .build());
    breaker =
        CircuitBreaker.of(
            registry,
            CircuitBreakerConfig.custom()
                .slidingWindowSize(FAILURES_TO_PAUSE)
                .minimumNumberOfCalls(FAILURES_TO_PAUSE)
                .failureRateThreshold(100)
                .waitDurationInOpenState(pause)
                .permittedNumberOfCallsInHalfOpenState(1)
                .build());
  }

  /**
   * Asks for a permit to pull.
   *
   * @param whenFree if no permit is free now, run once one may be
   * @return empty if no permit is free
   * @throws PullException with the registry's last failure, while the circuit breaker is open
   */
  Optional<Permit> tryAcquire(Runnable whenFree) throws PullException {
    if (!breaker.tryAcquirePermission()) {
      PullException last = requireNonNull(lastFailure);
      throw new PullException(
          last.kind(),
          "not tried, because pulls from " + registry + " keep failing: " + last.getMessage());
    }
    if (bulkhead.tryAcquirePermission()) return Optional.of(new Permit());
    breaker.releasePermission();
    waiting.add(whenFree);
    return Optional.empty();
  }

  CircuitBreaker breaker() {
    return breaker;
  }

  Instant pausedUntil() {
    return pausedUntil;
  }

  /** Forgets past failures, when there is reason to think that pulls will work again. */
  void resetBreaker() {
    breaker.reset();
  }

  /** The permit for one pull, through which its outcome reaches the circuit breaker. */
  final class Permit {
    private boolean outcomeRecorded;

    /** Records that the registry works. Call it early, or a slow trial pull blocks all others. */
    void recordSuccess() {
      if (!outcomeRecorded) breaker.onSuccess(0, TimeUnit.SECONDS);
      outcomeRecorded = true;
    }

    /** Counts against the registry only if it was unreachable or limited the rate. */
    void recordFailure(PullException failure) {
      Cause cause = failure.kind();
      if (PullBackoff.isDenial(cause)) recordSuccess();
      if (outcomeRecorded
          || (cause != CAUSE_REGISTRY_UNREACHABLE && cause != CAUSE_REGISTRY_RATE_LIMITED)) return;
      outcomeRecorded = true;
      lastFailure = failure;
      breaker.onError(0, TimeUnit.SECONDS, failure);
      pausedUntil = SteadyClock.now().plus(pause);
    }

    /** Releases the permit. Call it once, however the pull ended. */
    void release() {
      if (!outcomeRecorded) breaker.releasePermission();
      bulkhead.onComplete();
      List<Runnable> woken = List.copyOf(waiting);
      waiting.clear();
      woken.forEach(Runnable::run);
    }
  }
}
