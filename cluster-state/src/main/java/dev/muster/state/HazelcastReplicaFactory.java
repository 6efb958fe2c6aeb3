package dev.muster.state;

import dev.muster.state.hazelcast.CacheContents;
import dev.muster.state.hazelcast.CacheReader;
import dev.muster.state.hazelcast.HazelcastMaps;
import dev.muster.state.ledger.BatchCommitter;
import dev.muster.store.v1.CopyDelta;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

/**
 * Opens a process's {@link HazelcastReplica}s. One cache reader feeds them all, so they share the records in memory.
 */
final class HazelcastReplicaFactory implements AutoCloseable, CacheReader.Sink {
  private final BatchCommitter ledger;
  private final StateTimeouts timing;
  private final CacheReader reader;
  private final List<HazelcastReplica> opened = new CopyOnWriteArrayList<>();
  private List<HazelcastReplica> loaded = List.of();
  private boolean closed;

  HazelcastReplicaFactory(
      Supplier<HazelcastMaps> grid, BatchCommitter ledger, StateTimeouts timing) {
    this.ledger = ledger;
    this.timing = timing;
    reader = new CacheReader(grid, this, timing.check());
  }

  synchronized Future<StateReplica> open(Context context) {
    var replica = new HazelcastReplica(context, ledger, timing);
    if (closed) {
      replica.abandon();
    } else {
      opened.add(replica);
      if (opened.size() == 1) reader.start();
      else reader.reload();
    }
    return replica.loaded();
  }

  @Override
  public void load(long index, CacheContents contents) throws InterruptedException {
    loaded = List.copyOf(opened);
    for (HazelcastReplica replica : loaded) replica.load(index, contents);
  }

  @Override
  public void advance(CopyDelta delta) throws InterruptedException {
    for (HazelcastReplica replica : loaded) replica.advance(delta);
  }

  @Override
  public synchronized void close() {
    closed = true;
    reader.close();
    opened.forEach(HazelcastReplica::abandon);
  }
}
