package dev.muster.state;

import dev.muster.rules.HistogramBuckets;
import dev.muster.state.hazelcast.CacheWriter;
import dev.muster.state.ledger.LedgerServer;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.function.Supplier;

/** Registers the metrics of a manager's ledger member and of its Hazelcast cache. */
final class LedgerMetrics {
  private LedgerMetrics() {}

  static void register(MeterRegistry metrics, LedgerServer server, CacheWriter cacheWriter) {
    gauge(metrics, "index", "The index of the ledger's last change", server.ledger()::index);
    gauge(
        metrics,
        "leader",
        "Whether this member leads the ledger",
        () -> server.status().isLeader() ? 1 : 0);
    gauge(
        metrics,
        "quorum",
        "Whether this member is in touch with a leader that has a quorum",
        () -> server.status().leaderless() ? 0 : 1);
    gauge(metrics, "members", "The ledger's voting members", () -> server.voters().size());
    Timer commits =
        Timer.builder("muster.ledger.commit")
            .description("From a batch's arrival until it is durable and applied")
            .serviceLevelObjectives(HistogramBuckets.forQuickCalls())
            .register(metrics);
    server.timeCommits(commits::record);
    FunctionCounter.builder("muster.hazelcast.builds", cacheWriter, CacheWriter::builds)
        .description("Times that the copy in Hazelcast was built from the ledger")
        .register(metrics);
  }

  private static void gauge(
      MeterRegistry metrics, String name, String description, Supplier<Number> value) {
    Gauge.builder("muster.ledger." + name, value).description(description).register(metrics);
  }
}
