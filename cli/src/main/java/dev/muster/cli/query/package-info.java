/** The commands that read the cluster's state and change nothing. */
@NullMarked
package dev.muster.cli.query;

import org.jspecify.annotations.NullMarked;
