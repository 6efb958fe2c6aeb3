package dev.muster.gateway.monitoring;

import static java.util.stream.Collectors.toMap;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Keeps the registered meters in step with a changing set of series. A series that continues is never unregistered, so no scrape can miss it.
 */
final class DynamicMeters {
  private record Name(ClusterMetric figure, Tags labels) {}

  private record Shown(Meter meter, AtomicReference<Double> value) {}

  private final MeterRegistry metrics;
  private final Map<Name, Shown> shown = new HashMap<>();

  DynamicMeters(MeterRegistry metrics) {
    this.metrics = metrics;
  }

  /**
   * Exports exactly these series. Samples of the same series are summed.
   */
  void show(List<MetricSample> samples) {
    Map<Name, Double> values =
        samples.stream()
            .collect(
                toMap(
                    sample -> new Name(sample.figure(), sample.labels()),
                    MetricSample::value,
                    Double::sum));
    shown.forEach(
        (name, old) -> {
          if (!values.containsKey(name)) metrics.remove(old.meter());
        });
    shown.keySet().retainAll(values.keySet());
    values.forEach(
        (name, value) ->
            shown.computeIfAbsent(name, absent -> register(name, value)).value().set(value));
  }

  private Shown register(Name name, double first) {
    var value = new AtomicReference<>(first);
    ClusterMetric figure = name.figure();
    Meter meter =
        figure.onlyGrows()
            ? FunctionCounter.builder(figure.meterName(), value, AtomicReference::get)
                .description(figure.help())
                .tags(name.labels())
                .register(metrics)
            : Gauge.builder(figure.meterName(), value::get)
                .description(figure.help())
                .tags(name.labels())
                .register(metrics);
    return new Shown(meter, value);
  }
}
