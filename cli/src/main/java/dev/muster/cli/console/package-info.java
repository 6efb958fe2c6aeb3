/** {@code muster console}: wires the web console to the client. */
@NullMarked
package dev.muster.cli.console;

import org.jspecify.annotations.NullMarked;
