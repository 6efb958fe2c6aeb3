/** The WebSockets: notices of changes, logs and shells. */
@NullMarked
package dev.muster.console.live;

import org.jspecify.annotations.NullMarked;
