/** {@code muster render} and the stack file options. Nothing here needs a cluster. */
@NullMarked
package dev.muster.cli.render;

import org.jspecify.annotations.NullMarked;
