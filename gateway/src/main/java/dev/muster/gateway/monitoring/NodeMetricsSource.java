package dev.muster.gateway.monitoring;

import io.vertx.core.Future;
import java.util.List;

/** Lists the cluster's nodes and fetches their metrics, for Prometheus. Thread-safe. */
public interface NodeMetricsSource {
  Future<List<NodeScrapeTarget>> targets();

  /** Fetches the named node's metrics through its agent's session. */
  Future<String> scrape(String name);
}
