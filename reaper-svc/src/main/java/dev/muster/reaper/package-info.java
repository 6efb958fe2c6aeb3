/** Runs the reaper as a controller, with its metrics. */
@NullMarked
package dev.muster.reaper;

import org.jspecify.annotations.NullMarked;
