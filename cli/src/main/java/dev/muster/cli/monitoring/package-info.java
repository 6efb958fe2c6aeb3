/** The plain HTTP listener: metrics, liveness, readiness and discovery. */
@NullMarked
package dev.muster.cli.monitoring;

import org.jspecify.annotations.NullMarked;
