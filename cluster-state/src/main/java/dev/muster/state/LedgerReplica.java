package dev.muster.state;

import dev.muster.api.v1.Event;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;

/**
 * The gateway's replica. It is fed by the manager's own ledger member, so unlike a replica that is
 * fed from the cache it also holds secrets and events.
 */
public interface LedgerReplica extends StateReplica {
  /** The Raft group that this manager's ledger member belongs to. */
  LedgerMembership membership();

  /**
   * A linearizable read: completes once a leader that still has its quorum has answered, and the
   * view holds every change confirmed before this call. See {@link LedgerMembership#readIndex}.
   */
  Future<Void> readBarrier(boolean askFollowers);

  /**
   * Called when this manager becomes the leader. Keeps the agents' reports that the previous leader
   * shared if they are recent, and drops them otherwise.
   *
   * @return whether the reports were kept
   */
  boolean onBecameLeader();

  /** Adds agents' reports to the view at once, and writes them to the cache in the background. */
  void report(List<TaskStatus> tasks, Optional<NodeStatus> node);

  /**
   * Returns up to {@code limit} events that follow the given event, oldest first. Watchers are
   * called when there are new events, even if no record has changed.
   *
   * @param after an event's id, or empty to begin with the oldest event that is kept
   * @return empty if later events have been dropped, or the id is from another cluster or
   *     generation
   * @throws IllegalArgumentException if {@code after} is not an event's id
   */
  Optional<List<Event>> events(String after, int limit);
}
