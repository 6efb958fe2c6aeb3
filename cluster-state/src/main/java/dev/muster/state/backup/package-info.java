/** The encrypted file format of a cluster's backup. */
@NullMarked
package dev.muster.state.backup;

import org.jspecify.annotations.NullMarked;
