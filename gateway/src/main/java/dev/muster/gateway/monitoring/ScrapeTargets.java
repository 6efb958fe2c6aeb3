package dev.muster.gateway.monitoring;

import io.vertx.core.Future;
import java.util.List;

/** The cluster's nodes, for those who scrape them. Any thread may call it. */
public interface ScrapeTargets {
  Future<List<ScrapeTarget>> endpoints();

  /** The named node's metrics, by way of its agent's stream. */
  Future<String> scrape(String name);
}
