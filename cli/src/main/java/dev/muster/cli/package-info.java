/** The CLI's entry point and exit codes, and the environment that commands run in. */
@NullMarked
package dev.muster.cli;

import org.jspecify.annotations.NullMarked;
