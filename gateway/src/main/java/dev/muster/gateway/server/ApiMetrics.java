package dev.muster.gateway.server;

import dev.muster.rules.HistogramBuckets;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;

/** Counts API calls. */
public final class ApiMetrics {
  /** The method of a call that was turned away before it was known. */
  static final String UNKNOWN = "unknown";

  private final MeterRegistry metrics;

  public ApiMetrics(MeterRegistry metrics) {
    this.metrics = metrics;
  }

  /** Counts one call. Neither word may come from the caller, who could make up any number. */
  public void ended(String method, String code) {
    Counter.builder("muster.api.calls")
        .description("API calls that have ended, by their gRPC status")
        .tags("method", method, "code", code)
        .register(metrics)
        .increment();
  }

  /** For a call that does not stream, since a stream lasts as long as its client likes. */
  public void took(String method, Duration time) {
    Timer.builder("muster.api.call")
        .description("From the arrival of a call that does not stream until its answer")
        .tag("method", method)
        .serviceLevelObjectives(HistogramBuckets.ofCalls())
        .register(metrics)
        .record(time);
  }
}
