package dev.muster.gateway.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Stats;
import dev.muster.gateway.monitoring.DynamicMeters.SeriesKey;
import dev.muster.model.stats.ServiceUsageCounters;
import java.util.Map;
import org.junit.jupiter.api.Test;

class UsageMetricsTest {
  @Test
  void anUnmeasuredServiceKeepsItsLimitButHasNoUse() {
    Stats.Builder stats = Stats.newBuilder();
    stats
        .addServicesBuilder()
        .setName("db")
        .getSummaryBuilder()
        .setUnmeasuredTasks(1)
        .getLimitsBuilder()
        .setMemoryBytes(64);

    assertThat(UsageMetrics.series(stats.build(), Map.of(), new ServiceUsageCounters()).keySet())
        .extracting(SeriesKey::metric)
        .containsExactlyInAnyOrder(
            ClusterMetric.SERVICE_MEMORY_LIMIT_BYTES,
            ClusterMetric.SERVICE_UNMEASURED_TASKS,
            ClusterMetric.SERVICE_RESTARTS);
  }
}
