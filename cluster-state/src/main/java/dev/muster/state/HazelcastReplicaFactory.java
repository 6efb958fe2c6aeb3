package dev.muster.state;

import dev.muster.state.hazelcast.CacheContents;
import dev.muster.state.hazelcast.CacheReader;
import dev.muster.state.hazelcast.HazelcastMaps;
import dev.muster.state.ledger.LedgerWriter;
import dev.muster.store.v1.CacheDelta;
import dev.muster.time.SteadyClock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

/**
 * Opens a process's {@link HazelcastReplica}s. One cache reader feeds them all, so they share the
 * records in memory.
 */
final class HazelcastReplicaFactory implements AutoCloseable, CacheReader.Sink {
  private final LedgerWriter committer;
  private final StateTimeouts timeouts;
  private final CacheReader reader;
  private final List<HazelcastReplica> opened = new CopyOnWriteArrayList<>();
  private List<HazelcastReplica> loaded = List.of();
  private boolean closed;

  HazelcastReplicaFactory(
      Supplier<HazelcastMaps> maps, LedgerWriter committer, StateTimeouts timeouts) {
    this.committer = committer;
    this.timeouts = timeouts;
    reader = new CacheReader(maps, this, timeouts.cachePoll());
  }

  synchronized Future<StateReplica> open(Context context) {
    var replica = new HazelcastReplica(context, committer, timeouts, SteadyClock.SYSTEM);
    if (closed) {
      replica.failLoading();
    } else {
      opened.add(replica);
      if (opened.size() == 1) reader.start();
      else reader.reload();
    }
    return replica.loaded();
  }

  @Override
  public void loadSnapshot(long index, CacheContents contents) throws InterruptedException {
    loaded = List.copyOf(opened);
    for (HazelcastReplica replica : loaded) replica.loadSnapshot(index, contents);
  }

  @Override
  public void applyDelta(CacheDelta delta) throws InterruptedException {
    for (HazelcastReplica replica : loaded) replica.applyDelta(delta);
  }

  @Override
  public synchronized void close() {
    closed = true;
    reader.close();
    opened.forEach(HazelcastReplica::failLoading);
  }
}
