package dev.muster.state.hazelcast;

import dev.muster.store.v1.CopyDelta;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Appends deltas to the cache's feed, and deletes them once no reader that is loading can need
 * them.
 */
final class DeltaPublisher {
  private static final long MAX_BYTES = 64 << 20;

  private record RetainedDelta(long sequence, int bytes, long sinceNanos) {}

  private final HazelcastMaps maps;
  private final Duration retention;
  private final Deque<RetainedDelta> retained = new ArrayDeque<>();
  private long bytes;

  DeltaPublisher(HazelcastMaps maps, Duration retention) {
    this.maps = maps;
    this.retention = retention;
  }

  HazelcastMaps maps() {
    return maps;
  }

  void append(CopyDelta delta) {
    long sequence = delta.getPosition().getSequence();
    byte[] value = delta.toByteArray();
    maps.feed().set(sequence, value);
    retained.add(new RetainedDelta(sequence, value.length, System.nanoTime()));
    bytes += value.length;
  }

  void trim() {
    while (!retained.isEmpty() && (bytes > MAX_BYTES || expired(retained.getFirst()))) {
      RetainedDelta oldest = retained.removeFirst();
      bytes -= oldest.bytes();
      maps.feed().delete(oldest.sequence());
    }
  }

  void clear() {
    maps.feed().clear();
    retained.clear();
    bytes = 0;
  }

  private boolean expired(RetainedDelta delta) {
    return System.nanoTime() - delta.sinceNanos() > retention.toNanos();
  }
}
