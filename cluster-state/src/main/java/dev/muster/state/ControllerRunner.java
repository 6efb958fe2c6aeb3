package dev.muster.state;

import dev.muster.model.view.Reconciler;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Reconciler} for as long as this copy holds its role's lease, and stands by
 * otherwise. It has started once its view is loaded.
 *
 * @param <S> what the reconciler decides about
 */
public final class ControllerRunner<S> extends VerticleBase {
  private final String role;
  private final SharedState state;
  private final Reconciler<S> reconciler;
  private final Consumer<Batch> committed;
  private final StateTimeouts timing;
  private volatile @Nullable ReconcileLoop<S> loop;

  /**
   * A controller that competes with the others of its role.
   *
   * @param committed is told of each batch that is known to have been applied
   */
  public ControllerRunner(
      String role, SharedState state, Reconciler<S> reconciler, Consumer<Batch> committed) {
    this(role, state, reconciler, committed, StateTimeouts.STANDARD);
  }

  ControllerRunner(
      String role,
      SharedState state,
      Reconciler<S> reconciler,
      Consumer<Batch> committed,
      StateTimeouts timing) {
    this.role = role;
    this.state = state;
    this.reconciler = reconciler;
    this.committed = committed;
    this.timing = timing;
  }

  public String role() {
    return role;
  }

  /** Whether it holds the lease, as far as it knows. Any thread may ask. */
  public boolean acting() {
    return loop != null && loop.lease().standing() == ControllerLease.Standing.ACTING;
  }

  /** Whether its signs of life reach the shared state. Any thread may ask. */
  public boolean inTouch() {
    return loop != null && loop.lease().standing() != ControllerLease.Standing.OUT_OF_TOUCH;
  }

  @Override
  public Future<?> start() {
    return state
        .replica(context)
        .onSuccess(
            replica -> {
              loop =
                  new ReconcileLoop<>(
                      role, context, replica, state.presence(), reconciler, committed, timing);
              loop.start();
            });
  }

  @Override
  public Future<?> stop() {
    return loop == null ? Future.succeededFuture() : loop.stop();
  }
}
