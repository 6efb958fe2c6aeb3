package dev.muster.gateway.monitoring;

/**
 * What it takes to find one node's metrics.
 *
 * @param own it is this gateway's node
 * @param connected its agent has a stream to this gateway
 * @param address HOST:PORT if it serves its metrics to other hosts, and otherwise empty
 */
public record ScrapeTarget(
    String name, boolean manager, boolean own, boolean connected, String address) {}
