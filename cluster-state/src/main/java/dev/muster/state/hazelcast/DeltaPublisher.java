package dev.muster.state.hazelcast;

import dev.muster.store.v1.CopyDelta;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Appends deltas to the cache's feed, and deletes them once no reader that is loading can need them.
 */
final class DeltaPublisher {
  private static final long MAX_BYTES = 64 << 20;

  private record Kept(long sequence, int bytes, long sinceNanos) {}

  private final HazelcastMaps grid;
  private final Duration retention;
  private final Deque<Kept> kept = new ArrayDeque<>();
  private long bytes;

  DeltaPublisher(HazelcastMaps grid, Duration retention) {
    this.grid = grid;
    this.retention = retention;
  }

  HazelcastMaps grid() {
    return grid;
  }

  void append(CopyDelta delta) {
    long sequence = delta.getPosition().getSequence();
    byte[] value = delta.toByteArray();
    grid.feed().set(sequence, value);
    kept.add(new Kept(sequence, value.length, System.nanoTime()));
    bytes += value.length;
  }

  void trim() {
    while (!kept.isEmpty() && (bytes > MAX_BYTES || expired(kept.getFirst()))) {
      Kept oldest = kept.removeFirst();
      bytes -= oldest.bytes();
      grid.feed().delete(oldest.sequence());
    }
  }

  void clear() {
    grid.feed().clear();
    kept.clear();
    bytes = 0;
  }

  private boolean expired(Kept delta) {
    return System.nanoTime() - delta.sinceNanos() > retention.toNanos();
  }
}
