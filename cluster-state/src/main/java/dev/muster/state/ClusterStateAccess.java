package dev.muster.state;

import dev.muster.state.hazelcast.ControllerHeartbeats;
import io.vertx.core.Context;
import io.vertx.core.Future;

/**
 * A process's access to the cluster's state: a {@link LocalStateHost} if the process hosts the
 * ledger, otherwise a {@link RemoteStateClient}.
 */
public interface ClusterStateAccess {
  /**
   * Opens a replica that is fed from the cache, and so holds no secrets. Completes once the replica
   * is loaded. The replica is kept current until {@link #close}.
   */
  Future<StateReplica> replica(Context context);

  /** Where controllers send their heartbeats. */
  ControllerHeartbeats presence();

  Future<Void> close();
}
