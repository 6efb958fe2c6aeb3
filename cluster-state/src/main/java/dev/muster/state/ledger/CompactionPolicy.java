package dev.muster.state.ledger;

/**
 * When a snapshot replaces the log: after so many entries or so many bytes, whichever comes first.
 *
 * @param segmentBytes the log is deleted in files of this size
 */
record CompactionPolicy(long entries, long bytes, long segmentBytes) {
  static final CompactionPolicy STANDARD = new CompactionPolicy(10_000, 64 << 20, 4 << 20);
}
