/** {@code muster exec}: runs a command in a task. */
@NullMarked
package dev.muster.cli.exec;

import org.jspecify.annotations.NullMarked;
