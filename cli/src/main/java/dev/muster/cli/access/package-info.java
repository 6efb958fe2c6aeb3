/** {@code muster access}: creates, lists and revokes users' credentials. */
@NullMarked
package dev.muster.cli.access;

import org.jspecify.annotations.NullMarked;
