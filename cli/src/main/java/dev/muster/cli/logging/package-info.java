/** The servers' log: one line an event, as text or JSON. */
@NullMarked
package dev.muster.cli.logging;

import org.jspecify.annotations.NullMarked;
