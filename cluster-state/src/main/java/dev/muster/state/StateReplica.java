package dev.muster.state;

import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.ClusterView;
import dev.muster.state.ledger.CommitRefusedException;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import java.util.function.Consumer;

/**
 * A view that is kept current, and the way to change what it shows. It belongs to one Vert.x
 * context: it is called there, and its futures and listeners run there.
 */
public interface StateReplica {
  ClusterView view();

  /** Calls the listener after changes to the view, until the returned action is run. */
  Runnable watch(Consumer<ChangeSet> listener);

  /**
   * Commits the batch under a fresh request id, and gives its index once the view holds it.
   *
   * <p>Fails with {@link CommitConflictException} if a condition does not hold, once the view holds
   * the change that broke it; with {@link CommitRefusedException} if the member does not lead or
   * has no room; and with {@link CommitOutcomeUnknownException} if the ledger gives no answer in
   * time.
   */
  Future<Long> commit(Batch batch);
}
