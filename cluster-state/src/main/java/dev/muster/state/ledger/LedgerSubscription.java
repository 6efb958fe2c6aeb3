package dev.muster.state.ledger;

import dev.muster.model.view.VersionedRecord;
import dev.muster.store.v1.LedgerChange;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The ledger changes that one reader has not taken yet. A reader that falls far behind gets all records instead, so a slow reader neither blocks the ledger nor fills the heap.
 */
public final class LedgerSubscription {
  static final int BACKLOG = 10_000;

  /**
   * What a reader must apply to reach the ledger's state at an index.
   *
   * @param whole all records, if the reader must start over. There are then no changes.
   */
  public record Progress(
      long index, Optional<List<VersionedRecord>> whole, List<LedgerChange> changes) {}

  private final LedgerState ledger;
  private final Runnable wake;
  private final List<LedgerChange> backlog = new ArrayList<>();
  private boolean startingOver = true;

  LedgerSubscription(LedgerState ledger, Runnable wake) {
    this.ledger = ledger;
    this.wake = wake;
  }

  /**
   * Returns what has changed since the last call. The first call returns all records.
   */
  public Progress take() {
    synchronized (ledger) {
      var progress =
          new Progress(
              ledger.index(),
              startingOver ? Optional.of(ledger.records()) : Optional.empty(),
              List.copyOf(backlog));
      backlog.clear();
      startingOver = false;
      return progress;
    }
  }

  /** Called under the ledger's lock. */
  void add(LedgerChange change) {
    if (startingOver) return;
    backlog.add(change);
    if (backlog.size() > BACKLOG) startOver();
    else if (backlog.size() == 1) wake.run();
  }

  /** Called under the ledger's lock. */
  void startOver() {
    backlog.clear();
    startingOver = true;
    wake.run();
  }
}
