/** {@code muster registry}, and the reading of logins from the user's Docker client. */
@NullMarked
package dev.muster.cli.registry;

import org.jspecify.annotations.NullMarked;
