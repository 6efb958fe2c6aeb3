package dev.muster.stories;

import dev.muster.api.v1.Event;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.Write;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Applies batches as the ledger does, and keeps them for views that lag. */
final class ModelLedger {
  /** The gateway's: always current, with every report that has arrived. */
  final ClusterView view = new ClusterView();

  final List<Batch> log = new ArrayList<>();

  /** Whether it was applied. */
  boolean commit(Proposal proposal) {
    Batch batch = proposal.toBatch();
    if (proposal.isEmpty()
        || !batch.getConditionsList().stream()
            .allMatch(condition -> view.version(condition.getKey()) == condition.getVersion()))
      return false;
    log.add(batch);
    view.apply(log.size(), batch.getWritesList());
    return true;
  }

  /** Returns every record to what it was when the log had this size, and drops the reports. */
  void rewind(int size) {
    Map<Key, Write> deletions = new LinkedHashMap<>();
    log.stream()
        .flatMap(batch -> batch.getWritesList().stream())
        .forEach(write -> deletions.put(write.getKey(), write.toBuilder().clearEntry().build()));
    List<Batch> replay = new ArrayList<>(log.subList(0, size));
    replay.add(0, Batch.newBuilder().addAllWrites(deletions.values()).build());
    for (Batch batch : replay) {
      log.add(batch.toBuilder().clearEvents().build());
      view.apply(log.size(), batch.getWritesList());
    }
  }

  List<Event> events() {
    return log.stream().flatMap(batch -> batch.getEventsList().stream()).toList();
  }
}
