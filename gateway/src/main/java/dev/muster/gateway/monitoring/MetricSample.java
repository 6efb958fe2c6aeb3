package dev.muster.gateway.monitoring;

import io.micrometer.core.instrument.Tags;

/** One value of one series. */
record MetricSample(ClusterMetric figure, Tags labels, double value) {}
