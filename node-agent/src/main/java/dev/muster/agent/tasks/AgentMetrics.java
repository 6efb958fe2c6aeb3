package dev.muster.agent.tasks;

import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import java.util.function.Supplier;

/**
 * The metrics of the agent's process.
 *
 * @param address HOST:PORT if other hosts can scrape the metrics, and otherwise empty
 * @param scrape returns the metrics in Prometheus's text format, for a gateway to relay
 */
public record AgentMetrics(
    MeterRegistry registry, String address, Supplier<Future<String>> scrape) {}
