package dev.muster.state.ledger;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.Event;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.VersionedRecord;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LedgerChange;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.StoredRecord;
import dev.muster.store.v1.Write;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The ledger's in-memory state: the records, recent events and recent batch outcomes. It is
 * deterministic, so the same batches always give the same state. Entries are treated as opaque, so
 * record kinds and fields from a later release are preserved.
 */
public final class LedgerState {
  static final int MAX_OUTCOMES = 10_000;

  private final Map<Key, VersionedRecord> records = new HashMap<>();
  private final Map<String, BatchOutcome> outcomes = new LinkedHashMap<>();
  private final Map<Key, ManagerRecord> managers = new HashMap<>();
  private final List<LedgerSubscription> subscriptions = new ArrayList<>();
  private EventRingBuffer events = new EventRingBuffer(List.of(), "");
  private long index;

  /** The index of the last batch that was applied. */
  public synchronized long index() {
    return index;
  }

  /** The cluster's record, or the default instance until the cluster has been created. */
  synchronized ClusterRecord cluster() {
    VersionedRecord stored = records.get(RecordKind.CLUSTER.key(""));
    return stored == null ? ClusterRecord.getDefaultInstance() : stored.entry().getCluster();
  }

  /**
   * Subscribes a reader to all changes, for the rest of the ledger's life.
   *
   * @param wake called when the subscription has something new, on the thread that applies batches.
   *     It must neither block nor throw.
   */
  public synchronized LedgerSubscription subscribe(Runnable wake) {
    var subscription = new LedgerSubscription(this, wake);
    subscriptions.add(subscription);
    return subscription;
  }

  /** Like {@link dev.muster.state.LedgerReplica#events}, but without the events after an index. */
  public synchronized Optional<List<Event>> events(String after, long upToIndex, int limit) {
    return events.after(after, cluster(), upToIndex, limit);
  }

  public synchronized List<ManagerRecord> managers() {
    return List.copyOf(managers.values());
  }

  /** The outcome of the batch with this request id, if it was applied or conflicted recently. */
  synchronized Optional<BatchOutcome> outcome(String requestId) {
    return Optional.ofNullable(outcomes.get(requestId));
  }

  @CanIgnoreReturnValue
  synchronized BatchOutcome apply(long logIndex, Batch batch) {
    BatchOutcome earlier = outcomes.get(batch.getRequestId());
    if (earlier != null) return earlier;

    BatchOutcome.Builder outcome = BatchOutcome.newBuilder().setRequestId(batch.getRequestId());
    batch.getConditionsList().stream()
        .filter(condition -> version(condition.getKey()) != condition.getVersion())
        .findFirst()
        .ifPresentOrElse(
            broken -> outcome.setConflict(broken.getKey()), () -> write(logIndex, batch));
    return remember(outcome.setIndex(index).build());
  }

  synchronized LedgerSnapshot snapshot() {
    LedgerSnapshot.Builder snapshot =
        LedgerSnapshot.newBuilder()
            .setIndex(index)
            .addAllOutcomes(outcomes.values())
            .addAllEvents(events.all())
            .setLastDroppedEvent(events.lastDropped());
    for (VersionedRecord stored : records.values()) {
      snapshot.addRecords(
          StoredRecord.newBuilder()
              .setKey(stored.key())
              .setEntry(stored.entry())
              .setVersion(stored.version()));
    }
    return snapshot.build();
  }

  synchronized void restore(LedgerSnapshot snapshot) {
    records.clear();
    managers.clear();
    for (StoredRecord stored : snapshot.getRecordsList())
      put(new VersionedRecord(stored.getKey(), stored.getEntry(), stored.getVersion()));
    outcomes.clear();
    snapshot.getOutcomesList().forEach(this::remember);
    events = new EventRingBuffer(snapshot.getEventsList(), snapshot.getLastDroppedEvent());
    index = snapshot.getIndex();
    subscriptions.forEach(LedgerSubscription::resync);
  }

  synchronized List<VersionedRecord> records() {
    return List.copyOf(records.values());
  }

  private void write(long logIndex, Batch batch) {
    for (Write write : batch.getWritesList()) {
      Key key = write.getKey();
      if (write.hasEntry()) {
        put(new VersionedRecord(key, write.getEntry(), logIndex));
      } else {
        records.remove(key);
        managers.remove(key);
      }
    }
    index = logIndex;
    events.add(cluster(), logIndex, batch.getEventsList());
    LedgerChange change =
        LedgerChange.newBuilder().setIndex(logIndex).addAllWrites(batch.getWritesList()).build();
    subscriptions.forEach(subscription -> subscription.add(change));
  }

  private void put(VersionedRecord stored) {
    records.put(stored.key(), stored);
    if (stored.entry().hasManager()) managers.put(stored.key(), stored.entry().getManager());
  }

  private long version(Key key) {
    VersionedRecord stored = records.get(key);
    return stored == null ? 0 : stored.version();
  }

  private BatchOutcome remember(BatchOutcome outcome) {
    if (!outcome.getRequestId().isEmpty()) outcomes.put(outcome.getRequestId(), outcome);
    if (outcomes.size() > MAX_OUTCOMES) outcomes.remove(outcomes.keySet().iterator().next());
    return outcome;
  }
}
