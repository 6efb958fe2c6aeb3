package dev.muster.gateway.monitoring;

import io.micrometer.core.instrument.Tags;

/** The current value of one cluster metric with one set of labels. */
record MetricSample(ClusterMetric metric, Tags labels, double value) {}
