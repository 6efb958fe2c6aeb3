package dev.muster.state;

import dev.muster.api.v1.Event;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;

/** A gateway's replica. It is fed by its own ledger member, so it holds secrets and events too. */
public interface LedgerReplica extends StateReplica {
  /** The group of its member. */
  LedgerMembership group();

  /**
   * Completes once the view holds every change that was confirmed before this call, by a leader
   * that still has its quorum. See {@link LedgerMembership#confirm}.
   */
  Future<Void> confirm(boolean afresh);

  /**
   * To be called when its member has begun to lead. It keeps the reports that the last leader
   * shared if they are recent, and says whether it has.
   */
  boolean takeOver();

  /** Puts reports into the view at once, and shares them through Hazelcast as soon as it can. */
  void report(List<TaskStatus> tasks, Optional<NodeStatus> node);

  /**
   * Up to so many of the events that follow the given one, oldest first. Watchers are called when
   * there are new ones, even if nothing is touched.
   *
   * @param after an event's id, or empty for the oldest that is kept
   * @return empty if events after it have been dropped, or it is another cluster's or generation's
   * @throws IllegalArgumentException if it is not an event's id
   */
  Optional<List<Event>> events(String after, int limit);
}
