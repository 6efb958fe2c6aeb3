/**
 * Changes to the ledger that the gateway, the scheduler and the reaper share: revisions, rollbacks,
 * port leases and events. Free of I/O.
 */
@NullMarked
package dev.muster.model.change;

import org.jspecify.annotations.NullMarked;
