package dev.muster.gateway.monitoring;

import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.ServiceStats;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.UsageSummary;
import dev.muster.gateway.agents.StatsCollector;
import dev.muster.gateway.monitoring.DynamicMeters.SeriesKey;
import dev.muster.model.access.CallerScope;
import dev.muster.model.stats.NodeSamples;
import dev.muster.model.stats.ServiceUsageCounters;
import dev.muster.model.stats.StatsQuery;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.StatsRequest;
import dev.muster.protocol.v1.UsageCounters;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Exports what each service uses. The agents are asked at each scrape, and only then. */
final class UsageMetrics {
  private static final double NANO = 1e9;

  private final ClusterView view;
  private final StatsCollector collector;
  private final DynamicMeters meters;

  /** Only a round's sum touches these, on its worker thread. */
  private final ServiceUsageCounters counters = new ServiceUsageCounters();

  private Future<Void> round = Future.succeededFuture();
  private boolean leading;
  private boolean followedSinceLastRound;

  UsageMetrics(ClusterView view, StatsCollector collector, MeterRegistry metrics) {
    this.view = view;
    this.collector = collector;
    meters = new DynamicMeters(metrics);
  }

  /** Scrapes that overlap share one round, so replies are counted in order. */
  Future<Void> refresh(boolean leads) {
    leading = leads;
    if (!leads) {
      followedSinceLastRound = true;
      meters.update(Map.of());
      return Future.succeededFuture();
    }
    if (round.isComplete()) round = collect();
    return round;
  }

  private Future<Void> collect() {
    Instant now = Instant.now();
    var query =
        new StatsQuery(CallerScope.unlimited(view), GetStatsRequest.getDefaultInstance(), now);
    Map<String, String> ids =
        view.services().stream().collect(toMap(ServiceView::name, ServiceView::id));
    boolean paused = followedSinceLastRound;
    followedSinceLastRound = false;
    // Every node is asked, since one without tasks may have the counts of some that have ended.
    return collector
        .collect(
            view.nodes(),
            StatsRequest.newBuilder().setCounters(true).build(),
            samples -> {
              if (paused) counters.pause();
              counters.add(samples.replies(), Set.copyOf(ids.values()), now);
              return series(query.answer(samples, NodeSamples.NONE), ids, counters);
            })
        .andThen(
            summed -> {
              if (leading && summed.succeeded()) meters.update(summed.result());
            })
        .mapEmpty();
  }

  /** What is unknown, and a limit that is not set, has no series. */
  static Map<SeriesKey, Double> series(
      Stats stats, Map<String, String> serviceIds, ServiceUsageCounters counters) {
    Map<SeriesKey, Double> series = new HashMap<>();
    for (ServiceStats service : stats.getServicesList()) {
      Tags labels = Tags.of("stack", service.getStack(), "service", service.getName());
      values(service.getSummary(), counters.of(serviceIds.getOrDefault(service.getName(), "")))
          .forEach(
              (metric, value) -> series.put(new SeriesKey(metric, labels), value.doubleValue()));
    }
    return series;
  }

  private static Map<ClusterMetric, Number> values(UsageSummary summary, UsageCounters counted) {
    Map<ClusterMetric, Number> values = new EnumMap<>(ClusterMetric.class);
    values.put(ClusterMetric.SERVICE_UNMEASURED_TASKS, summary.getUnmeasuredTasks());
    values.put(ClusterMetric.SERVICE_RESTARTS, counted.getRestarts());
    Resources limits = summary.getLimits();
    if (limits.getNanoCpus() > 0)
      values.put(ClusterMetric.SERVICE_CPU_LIMIT_CORES, limits.getNanoCpus() / NANO);
    if (limits.getMemoryBytes() > 0)
      values.put(ClusterMetric.SERVICE_MEMORY_LIMIT_BYTES, limits.getMemoryBytes());
    if (!summary.hasUsage()) return values;
    values.put(ClusterMetric.SERVICE_CPU_SECONDS, counted.getCpuNanos() / NANO);
    values.put(ClusterMetric.SERVICE_MEMORY_BYTES, summary.getUsage().getMemoryBytes());
    if (summary.getUsage().hasNetwork() || counted.getReceivedBytes() > 0) {
      values.put(ClusterMetric.SERVICE_NETWORK_RECEIVE_BYTES, counted.getReceivedBytes());
      values.put(ClusterMetric.SERVICE_NETWORK_TRANSMIT_BYTES, counted.getSentBytes());
    }
    if (summary.hasHighestMemoryRatio())
      values.put(ClusterMetric.SERVICE_MEMORY_HIGHEST_RATIO, summary.getHighestMemoryRatio());
    return values;
  }
}
