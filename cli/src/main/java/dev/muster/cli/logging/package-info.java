/** Logging for server processes: one line per event, as text or JSON. */
@NullMarked
package dev.muster.cli.logging;

import org.jspecify.annotations.NullMarked;
