package dev.muster.state.ledger;

import dev.muster.model.command.RegistryLogins;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LedgerSnapshot;
import java.util.HashSet;
import java.util.Set;

/**
 * Tracks whether a member's files hold a registry login of format 1, which is not sealed. Sealing
 * the record leaves the old one in the log and in the snapshot, so the state machine takes a new
 * snapshot as soon as that would delete both.
 */
final class UnsealedLoginTracker {
  private static final long NONE = -1;

  private final Set<Key> current = new HashSet<>();
  private long lastTerm = NONE;

  synchronized void onSnapshotLoaded(LedgerSnapshot snapshot) {
    current.clear();
    snapshot.getRecordsList().forEach(stored -> onWritten(0, stored.getKey(), stored.getEntry()));
  }

  /** For each entry that is in the log's files at the start, even if a snapshot covers it. */
  synchronized void onFoundInLog(long term, Batch batch) {
    if (batch.getWritesList().stream().anyMatch(write -> isUnsealed(write.getEntry())))
      lastTerm = Math.max(lastTerm, term);
  }

  synchronized void onApplied(long term, Batch batch, BatchOutcome outcome) {
    onFoundInLog(term, batch);
    if (!outcome.hasConflict())
      batch.getWritesList().forEach(write -> onWritten(term, write.getKey(), write.getEntry()));
  }

  /**
   * Whether a snapshot in this term would delete the last unsealed login. Ratis deletes only the
   * log files that it has closed, and it closes one whenever the term changes.
   */
  synchronized boolean isSnapshotDue(long term) {
    return lastTerm != NONE && term > lastTerm && current.isEmpty();
  }

  synchronized void onSnapshotTaken(long term) {
    if (isSnapshotDue(term)) lastTerm = NONE;
  }

  private void onWritten(long term, Key key, Entry entry) {
    if (isUnsealed(entry)) {
      current.add(key);
      lastTerm = Math.max(lastTerm, term);
    } else {
      current.remove(key);
    }
  }

  private static boolean isUnsealed(Entry entry) {
    return RegistryLogins.isUnsealed(entry.getCredential());
  }
}
