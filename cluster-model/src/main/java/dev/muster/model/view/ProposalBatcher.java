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
 * Combines several proposals into one commit. Each proposal sees the earlier ones' writes, so the
 * batch has the same effect as committing them in turn, or none at all.
 */
public final class ProposalBatcher {
  private final ClusterView view;
  private final Batch.Builder batch = Batch.newBuilder();
  private final Set<Key> keysWithCondition = new HashSet<>();
  private final Map<Key, Write> writes = new LinkedHashMap<>();
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private List<Write> unappliedWrites = List.of();

  /** Until {@link #end}, nothing else may read or update the view. */
  public ProposalBatcher(ClusterView view) {
    this.view = view;
  }

  /** Starts the next proposal, on a view that shows the writes added so far. */
  public Proposal propose(Instant now) {
    unappliedWrites.forEach(write -> undo.push(view.applyTentatively(write)));
    unappliedWrites = List.of();
    return new Proposal(view, now);
  }

  /** Adds the batch that was built from the latest proposal. */
  public void add(Batch decided) {
    // Every write has a condition, so the first condition on a key holds the committed version.
    for (Condition condition : decided.getConditionsList()) {
      if (keysWithCondition.add(condition.getKey())) batch.addConditions(condition);
    }
    unappliedWrites = decided.getWritesList();
    unappliedWrites.forEach(write -> writes.put(write.getKey(), write));
    batch.addAllEvents(decided.getEventsList());
  }

  /** Restores the view and returns the combined batch. */
  public Batch end() {
    while (!undo.isEmpty()) undo.pop().run();
    return batch.addAllWrites(writes.values()).build();
  }
}
