package dev.muster.agent.images;

import dev.muster.api.v1.Cause;
import dev.muster.rules.HistogramBuckets;
import dev.muster.rules.TaskStates;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/** The metrics of a node's image pulls and of its registries' circuit breakers. */
final class PullMetrics {
  static final String PULLED = "pulled";
  static final String CANCELLED = "cancelled";

  private static final Set<Cause> FAILURES =
      EnumSet.range(Cause.CAUSE_IMAGE_INVALID, Cause.CAUSE_PULL_FAILED);

  private final MeterRegistry metrics;
  private final Timer time;
  private final Counter retries;

  PullMetrics(MeterRegistry metrics) {
    this.metrics = metrics;
    time =
        Timer.builder("muster.pull")
            .description("How long successful pulls took")
            .serviceLevelObjectives(HistogramBuckets.forSlowOperations())
            .register(metrics);
    retries =
        Counter.builder("muster.pull.retries")
            .description("Pulls that followed a failed one for the same image")
            .register(metrics);
    // Start every series at 0, or rate() would miss its first event.
    Stream.concat(Stream.of(PULLED, CANCELLED), FAILURES.stream().map(TaskStates::displayName))
        .forEach(this::pulls);
  }

  void recordAttempt(String outcome, Duration took) {
    pulls(outcome).increment();
    if (outcome.equals(PULLED)) time.record(took);
  }

  void countRetry() {
    retries.increment();
  }

  void registerBreaker(String registry, CircuitBreaker breaker) {
    for (var state :
        List.of(
            CircuitBreaker.State.CLOSED,
            CircuitBreaker.State.OPEN,
            CircuitBreaker.State.HALF_OPEN)) {
      Gauge.builder("muster.registry.breaker.state", () -> breaker.getState() == state ? 1 : 0)
          .description(
              "1 for the state of a registry's circuit breaker; while open, nothing is pulled from it")
          .tags("registry", registry, "state", state.name().toLowerCase(Locale.ROOT))
          .register(metrics);
    }
  }

  private Counter pulls(String outcome) {
    return Counter.builder("muster.pulls")
        .description("Attempts to pull an image")
        .tag("outcome", outcome)
        .register(metrics);
  }
}
