package dev.muster.agent.images;

import static java.util.Objects.requireNonNull;

import dev.muster.api.v1.Cause;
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

/** Lets pulls through to one registry: only so many at once, and few while it keeps failing. */
final class RegistryLimiter {
  static final int PULLS_AT_ONCE = 8;
  static final int FAILURES_TO_PAUSE = 5;

  private final String registry;
  private final Duration pause;
  private final Bulkhead bulkhead;
  private final CircuitBreaker breaker;
  private final Set<Runnable> waiting = new LinkedHashSet<>();
  private @Nullable PullException lastFailure;
  private Instant pausedUntil = Instant.EPOCH;

  RegistryLimiter(String registry, Duration pause) {
    this.registry = registry;
    this.pause = pause;
    bulkhead =
        Bulkhead.of(
            registry,
            BulkheadConfig.custom()
                .maxConcurrentCalls(PULLS_AT_ONCE)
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
   * Asks to pull.
   *
   * @param whenFree run once there may be room, if there is none now
   * @return empty when there is no room
   * @throws PullException with the registry's last failure, while it is left alone
   */
  Optional<Pass> enter(Runnable whenFree) throws PullException {
    if (!breaker.tryAcquirePermission()) {
      PullException last = requireNonNull(lastFailure);
      throw new PullException(
          last.kind(),
          "not tried, because pulls from " + registry + " keep failing: " + last.getMessage());
    }
    if (bulkhead.tryAcquirePermission()) return Optional.of(new Pass());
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

  /** Forgets the failures so far, when there is reason to think that they are over. */
  void reopen() {
    breaker.reset();
  }

  /** One pull's place. */
  final class Pass {
    private boolean judged;

    /** The registry serves. Saying so early keeps a slow trial from holding up other pulls. */
    void answered() {
      if (!judged) breaker.onSuccess(0, TimeUnit.SECONDS);
      judged = true;
    }

    /** An image that is missing or refused says nothing against its registry. */
    void failed(PullException failure) {
      Cause cause = failure.kind();
      if (PullBackoff.denial(cause)) answered();
      if (judged
          || (cause != Cause.CAUSE_REGISTRY_UNREACHABLE
              && cause != Cause.CAUSE_REGISTRY_RATE_LIMITED)) return;
      judged = true;
      lastFailure = failure;
      breaker.onError(0, TimeUnit.SECONDS, failure);
      pausedUntil = Instant.now().plus(pause);
    }

    /** Call it once, however the pull ended. */
    void leave() {
      if (!judged) breaker.releasePermission();
      bulkhead.onComplete();
      List<Runnable> woken = List.copyOf(waiting);
      waiting.clear();
      woken.forEach(Runnable::run);
    }
  }
}
