/** The commands for the cluster's authority. */
@NullMarked
package dev.muster.cli.authority;

import org.jspecify.annotations.NullMarked;
