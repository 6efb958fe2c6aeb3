package dev.muster.state;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ViewChanges;
import dev.muster.state.ledger.CommitRefusedException;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.function.Consumer;

/**
 * A view of the cluster that is kept current, with the means to commit changes. A replica belongs
 * to one Vert.x context: call it there, and its futures and listeners run there.
 */
public interface StateReplica {
  ClusterView view();

  /**
   * The time at which to judge the view. If the host's clock has jumped, the view first {@linkplain
   * ClusterView#followClock follows it}.
   */
  Instant now();

  /** Calls the listener after each change to the view. Run the returned action to stop watching. */
  Runnable watch(Consumer<ViewChanges> listener);

  /**
   * Commits the batch under a new request id, and returns its index once the view shows it.
   *
   * <p>Fails with {@link CommitConflictException} if a condition does not hold, once the view shows
   * the conflicting change; with {@link CommitRefusedException} if the ledger member is not the
   * leader or its disk is full; and with {@link CommitOutcomeUnknownException} if the ledger does
   * not answer in time.
   */
  Future<Long> commit(Batch batch);
}
