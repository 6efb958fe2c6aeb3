/** Backups, and what nodes run that a restored ledger does not know. */
@NullMarked
package dev.muster.model.restore;

import org.jspecify.annotations.NullMarked;
