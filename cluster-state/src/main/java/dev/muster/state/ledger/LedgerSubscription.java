package dev.muster.state.ledger;

import dev.muster.model.view.VersionedRecord;
import dev.muster.store.v1.LedgerChange;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What one reader has yet to take from the ledger. A reader that falls far behind gets the whole
 * state in place of the changes, so it neither holds the ledger up nor fills its memory.
 */
public final class LedgerSubscription {
  static final int BACKLOG = 10_000;

  /**
   * The way to the ledger's state at an index.
   *
   * @param whole all records, if the reader must start over; there are then no changes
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

  /** The first call gives the whole state. */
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
