package dev.muster.state.ledger;

import dev.muster.model.view.VersionedRecord;
import dev.muster.store.v1.LedgerChange;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The ledger changes that one reader has not taken yet. A reader that falls far behind gets all
 * records instead, so a slow reader neither blocks the ledger nor fills the heap.
 */
public final class LedgerSubscription {
  static final int MAX_BACKLOG = 10_000;

  /**
   * What a reader must apply to reach the ledger's state at an index.
   *
   * @param allRecords all records, if the reader must start over. There are then no changes.
   */
  public record Update(
      long index, Optional<List<VersionedRecord>> allRecords, List<LedgerChange> changes) {}

  private final LedgerState ledger;
  private final Runnable wake;
  private final List<LedgerChange> backlog = new ArrayList<>();
  private boolean needsResync = true;

  LedgerSubscription(LedgerState ledger, Runnable wake) {
    this.ledger = ledger;
    this.wake = wake;
  }

  /** Returns what has changed since the last call. The first call returns all records. */
  public Update take() {
    synchronized (ledger) {
      var update =
          new Update(
              ledger.index(),
              needsResync ? Optional.of(ledger.records()) : Optional.empty(),
              List.copyOf(backlog));
      backlog.clear();
      needsResync = false;
      return update;
    }
  }

  /** Called under the ledger's lock. */
  void add(LedgerChange change) {
    if (needsResync) return;
    backlog.add(change);
    if (backlog.size() > MAX_BACKLOG) resync();
    else if (backlog.size() == 1) wake.run();
  }

  /** Called under the ledger's lock. */
  void resync() {
    backlog.clear();
    needsResync = true;
    wake.run();
  }
}
