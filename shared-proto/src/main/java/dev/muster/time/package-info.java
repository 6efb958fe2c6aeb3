/** Clocks and timers that stay right when a process is paused or its host's clock is set. */
@NullMarked
package dev.muster.time;

import org.jspecify.annotations.NullMarked;
