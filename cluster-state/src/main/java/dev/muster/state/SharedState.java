package dev.muster.state;

import dev.muster.state.hazelcast.ControllerPresence;
import io.vertx.core.Context;
import io.vertx.core.Future;

/** A process's way to the cluster's state, whether it hosts a member or is a client of one. */
public interface SharedState {
  /**
   * A replica that is fed through Hazelcast, so it holds no secrets. Completes once it is loaded;
   * it is kept current until this is closed.
   */
  Future<StateReplica> replica(Context context);

  /** Where controllers show that they are alive. */
  ControllerPresence presence();

  Future<Void> close();
}
