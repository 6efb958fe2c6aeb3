/** The whole cluster as metrics and log lines. */
@NullMarked
package dev.muster.gateway.monitoring;

import org.jspecify.annotations.NullMarked;
