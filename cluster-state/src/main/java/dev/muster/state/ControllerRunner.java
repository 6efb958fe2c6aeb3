package dev.muster.state;

import dev.muster.model.view.Reconciler;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Reconciler}, such as the scheduler, while this instance holds the lease for its role, and stands by otherwise. The verticle counts as started once its view is loaded.
 *
 * @param <S> what the reconciler decides about, such as a service's name
 */
public final class ControllerRunner<S> extends VerticleBase {
  private final String role;
  private final SharedState state;
  private final Reconciler<S> reconciler;
  private final Consumer<Batch> committed;
  private final StateTimeouts timing;
  private volatile @Nullable ReconcileLoop<S> loop;

  /**
   * Creates a controller that competes for the lease with the others of its role.
   *
   * @param committed called with each batch that is known to have been applied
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

  /**
   * Whether this controller believes that it holds the lease. Safe to call from any thread.
   */
  public boolean acting() {
    return loop != null && loop.lease().standing() == ControllerLease.Standing.ACTING;
  }

  /**
   * Whether this controller's heartbeats reach Hazelcast. Safe to call from any thread.
   */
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
