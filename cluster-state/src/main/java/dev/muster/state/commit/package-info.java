/** The gateway's writes to the ledger. */
@NullMarked
package dev.muster.state.commit;

import org.jspecify.annotations.NullMarked;
