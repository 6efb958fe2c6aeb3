/** Restores a ledger from a backup, and reconciles it with what the nodes run now. */
@NullMarked
package dev.muster.model.restore;

import org.jspecify.annotations.NullMarked;
