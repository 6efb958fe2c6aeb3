/** Cluster-wide metrics, and the logging of cluster events. */
@NullMarked
package dev.muster.gateway.monitoring;

import org.jspecify.annotations.NullMarked;
