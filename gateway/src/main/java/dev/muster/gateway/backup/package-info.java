/** Streams an encrypted backup of the ledger to a client. */
@NullMarked
package dev.muster.gateway.backup;

import org.jspecify.annotations.NullMarked;
