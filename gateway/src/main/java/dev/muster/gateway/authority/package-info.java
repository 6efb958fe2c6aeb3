/** Keeps a manager's keys in step with the ledger, and carries a rotation through. */
@NullMarked
package dev.muster.gateway.authority;

import org.jspecify.annotations.NullMarked;
