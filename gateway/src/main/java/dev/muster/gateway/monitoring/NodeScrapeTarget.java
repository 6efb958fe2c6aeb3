package dev.muster.gateway.monitoring;

/**
 * Describes how Prometheus can reach one node's metrics.
 *
 * @param own whether this is the gateway's own node
 * @param connected whether the node's agent has a session with this gateway
 * @param address HOST:PORT if the node serves its metrics to other hosts, otherwise empty
 */
public record NodeScrapeTarget(
    String name, boolean manager, boolean own, boolean connected, String address) {}
