package dev.muster.agent.tasks;

import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import java.util.function.Supplier;

/**
 * The metrics of the agent's process.
 *
 * @param address HOST:PORT if other hosts can scrape them, and otherwise empty
 * @param scrape gives them in Prometheus's text format, for a gateway that relays them
 */
public record AgentMetrics(
    MeterRegistry registry, String address, Supplier<Future<String>> scrape) {}
