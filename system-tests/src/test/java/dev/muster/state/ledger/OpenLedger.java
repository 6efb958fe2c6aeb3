package dev.muster.state.ledger;

import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;

/** Lets the simulation apply batches to the real state machine, as Ratis would. */
public final class OpenLedger {
  private final LedgerState ledger = new LedgerState();

  public long index() {
    return ledger.index();
  }

  public BatchOutcome apply(Batch batch) {
    return ledger.apply(ledger.index() + 1, batch);
  }
}
