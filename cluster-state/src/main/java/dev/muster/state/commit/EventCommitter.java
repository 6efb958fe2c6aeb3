package dev.muster.state.commit;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Event;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.StateReplica;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Commits events that accompany no change to a record: at once when idle, in batches when busy. */
public final class EventCommitter {
  private static final Logger LOG = LoggerFactory.getLogger(EventCommitter.class);
  // While the ledger is unavailable, the oldest events are dropped. The ledger keeps no more
  // anyway.
  private static final int MAX_QUEUED = 10_000;
  private static final int MAX_PER_BATCH = 500;

  private final StateReplica replica;
  private final Deque<Event> queued = new ArrayDeque<>();
  private Future<Void> lastFlush = Future.succeededFuture();
  private boolean flushDue;

  public EventCommitter(StateReplica replica) {
    this.replica = replica;
  }

  /** Succeeds once these and all earlier events have been committed or dropped. Never fails. */
  public Future<Void> record(List<Event.Builder> events) {
    if (events.isEmpty()) return Future.succeededFuture();
    Timestamp now = ProtoTimes.timestamp(Instant.now());
    events.forEach(event -> queued.add(event.setTime(now).build()));
    while (queued.size() > MAX_QUEUED) queued.remove();
    if (!flushDue) {
      flushDue = true;
      lastFlush = lastFlush.compose(earlier -> flush());
    }
    return lastFlush;
  }

  private Future<Void> flush() {
    Batch.Builder batch = Batch.newBuilder();
    while (!queued.isEmpty() && batch.getEventsCount() < MAX_PER_BATCH)
      batch.addEvents(queued.remove());
    boolean more = !queued.isEmpty();
    flushDue = more;
    return replica
        .commit(batch.build())
        .onFailure(
            cause ->
                LOG.warn("{} events may be lost: {}", batch.getEventsCount(), cause.getMessage()))
        .transform(outcome -> more ? flush() : Future.succeededFuture());
  }
}
