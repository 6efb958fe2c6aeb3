/** The commands that change services, and wait until the change has taken effect on the nodes. */
@NullMarked
package dev.muster.cli.change;

import org.jspecify.annotations.NullMarked;
