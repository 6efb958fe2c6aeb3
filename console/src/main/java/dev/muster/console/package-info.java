/** The web console: a server on loopback, which is a client of the public API. */
@NullMarked
package dev.muster.console;

import org.jspecify.annotations.NullMarked;
