/** The ledger: the durable store of decisions, a small state machine replicated by Apache Ratis. */
@NullMarked
package dev.muster.state.ledger;

import org.jspecify.annotations.NullMarked;
