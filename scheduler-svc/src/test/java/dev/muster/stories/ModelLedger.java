package dev.muster.stories;

import dev.muster.api.v1.Event;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.store.v1.Batch;
import java.util.ArrayList;
import java.util.List;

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

  List<Event> events() {
    return log.stream().flatMap(batch -> batch.getEventsList().stream()).toList();
  }
}
