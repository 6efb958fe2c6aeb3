/** {@code muster cp}: copies files to and from a task. */
@NullMarked
package dev.muster.cli.copy;

import org.jspecify.annotations.NullMarked;
