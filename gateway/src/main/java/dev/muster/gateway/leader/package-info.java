/**
 * Several managers. The gateway beside the ledger's leader does all the work; the others pass their
 * calls on to it, and answer by themselves only when there is none.
 */
@NullMarked
package dev.muster.gateway.leader;

import org.jspecify.annotations.NullMarked;
