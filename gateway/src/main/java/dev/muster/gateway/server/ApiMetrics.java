package dev.muster.gateway.server;

import dev.muster.rules.HistogramBuckets;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;

/** Counts and times API calls. */
public record ApiMetrics(MeterRegistry metrics) {
  /** The method label of a call that was rejected before it was routed. */
  static final String UNKNOWN = "unknown";

  /** Counts one call. Neither label may come from the caller, who could create unlimited series. */
  public void recordCall(String method, String code) {
    Counter.builder("muster.api.calls")
        .description("API calls that have ended, by their gRPC status")
        .tags("method", method, "code", code)
        .register(metrics)
        .increment();
  }

  /** Times a unary call. Streams are not timed, since they last as long as the client likes. */
  public void recordDuration(String method, Duration time) {
    Timer.builder("muster.api.call")
        .description("From the arrival of a call that does not stream until its answer")
        .tag("method", method)
        .serviceLevelObjectives(HistogramBuckets.forQuickCalls())
        .register(metrics)
        .record(time);
  }
}
