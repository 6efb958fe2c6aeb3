package dev.muster.gateway.monitoring;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Keeps the registered meters in step with a changing set of series. A series that continues is
 * never unregistered, so no scrape can miss it.
 */
final class DynamicMeters {
  record SeriesKey(ClusterMetric metric, Tags labels) {}

  private record RegisteredMeter(Meter meter, AtomicReference<Double> value) {}

  private final MeterRegistry metrics;
  private final Map<SeriesKey, RegisteredMeter> registered = new HashMap<>();

  DynamicMeters(MeterRegistry metrics) {
    this.metrics = metrics;
  }

  /** Exports exactly these series. */
  void update(Map<SeriesKey, Double> values) {
    registered.forEach(
        (key, old) -> {
          if (!values.containsKey(key)) metrics.remove(old.meter());
        });
    registered.keySet().retainAll(values.keySet());
    values.forEach(
        (key, value) ->
            registered.computeIfAbsent(key, absent -> register(key, value)).value().set(value));
  }

  private RegisteredMeter register(SeriesKey key, double first) {
    var value = new AtomicReference<>(first);
    ClusterMetric metric = key.metric();
    Meter meter =
        metric.isCounter()
            ? FunctionCounter.builder(metric.meterName(), value, AtomicReference::get)
                .description(metric.help())
                .tags(key.labels())
                .register(metrics)
            : Gauge.builder(metric.meterName(), value::get)
                .description(metric.help())
                .tags(key.labels())
                .register(metrics);
    return new RegisteredMeter(meter, value);
  }
}
