package dev.muster.state;

import dev.muster.state.hazelcast.ControllerPresence;
import io.vertx.core.Context;
import io.vertx.core.Future;

/**
 * A process's access to the cluster's state: a {@link StateMember} if the process hosts the ledger,
 * otherwise a {@link StateClient}.
 */
public interface SharedState {
  /**
   * Opens a replica that is fed from the cache, and so holds no secrets. Completes once the replica
   * is loaded. The replica is kept current until {@link #close}.
   */
  Future<StateReplica> replica(Context context);

  /** Where controllers send their heartbeats. */
  ControllerPresence presence();

  Future<Void> close();
}
