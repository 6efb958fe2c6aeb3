package dev.muster.model.view;

import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Condition;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.Write;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Several decisions that share one commit. Each sees the view as the earlier ones will leave it, so
 * the batch does just what their own would have done in a row, or else nothing.
 */
public final class ProposalBatcher {
  private final ClusterView view;
  private final Batch.Builder batch = Batch.newBuilder();
  private final Set<Key> conditioned = new HashSet<>();
  private final Map<Key, Write> writes = new LinkedHashMap<>();
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private List<Write> unshown = List.of();

  /** Until {@link #end}, nothing else may read or feed the view. */
  public ProposalBatcher(ClusterView view) {
    this.view = view;
  }

  /** For the next decision. */
  public Proposal propose(Instant now) {
    unshown.forEach(write -> undo.push(view.suppose(write)));
    unshown = List.of();
    return new Proposal(view, now);
  }

  /** Takes what was made of the latest proposal. */
  public void add(Batch decided) {
    // A write has a condition of its own, so the first on each key is of the real view.
    for (Condition condition : decided.getConditionsList()) {
      if (conditioned.add(condition.getKey())) batch.addConditions(condition);
    }
    unshown = decided.getWritesList();
    unshown.forEach(write -> writes.put(write.getKey(), write));
    batch.addAllEvents(decided.getEventsList());
  }

  /** Leaves the view as it was found. */
  public Batch end() {
    while (!undo.isEmpty()) undo.pop().run();
    return batch.addAllWrites(writes.values()).build();
  }
}
