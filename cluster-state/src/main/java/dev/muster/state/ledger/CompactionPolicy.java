package dev.muster.state.ledger;

/**
 * When the Raft log is replaced by a snapshot: after this many entries or bytes, whichever comes
 * first.
 *
 * @param segmentBytes the size of the log's files, which are deleted whole
 */
record CompactionPolicy(long entries, long bytes, long segmentBytes) {
  static final CompactionPolicy STANDARD = new CompactionPolicy(10_000, 64 << 20, 4 << 20);
}
