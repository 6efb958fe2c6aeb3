/** Runs the scheduler as a controller, with its metrics. */
@NullMarked
package dev.muster.scheduler;

import org.jspecify.annotations.NullMarked;
