/** What passes between the ledger and one node. Pure: a view in, messages and events out. */
@NullMarked
package dev.muster.model.assignment;

import org.jspecify.annotations.NullMarked;
