/** The subcommands of {@code muster volume}. */
@NullMarked
package dev.muster.cli.volume;

import org.jspecify.annotations.NullMarked;
