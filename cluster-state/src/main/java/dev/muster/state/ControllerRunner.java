package dev.muster.state;

import dev.muster.model.view.Reconciler;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Reconciler}, such as the scheduler, while this instance holds the lease for its
 * role, and stands by otherwise. The verticle counts as started once its view is loaded.
 *
 * @param <S> what the reconciler decides about, such as a service's name
 */
public final class ControllerRunner<S> extends VerticleBase {
  private final String role;
  private final SharedState state;
  private final Reconciler<S> reconciler;
  private final Consumer<Batch> onCommitted;
  private final StateTimeouts timeouts;
  private volatile @Nullable ReconcileLoop<S> loop;

  /**
   * Creates a controller that competes for the lease with the others of its role.
   *
   * @param onCommitted called with each batch that is known to have been applied
   */
  public ControllerRunner(
      String role, SharedState state, Reconciler<S> reconciler, Consumer<Batch> onCommitted) {
    this(role, state, reconciler, onCommitted, StateTimeouts.STANDARD);
  }

  ControllerRunner(
      String role,
      SharedState state,
      Reconciler<S> reconciler,
      Consumer<Batch> onCommitted,
      StateTimeouts timeouts) {
    this.role = role;
    this.state = state;
    this.reconciler = reconciler;
    this.onCommitted = onCommitted;
    this.timeouts = timeouts;
  }

  public String role() {
    return role;
  }

  /** Whether this controller believes that it holds the lease. Safe to call from any thread. */
  public boolean isActive() {
    return loop != null && loop.lease().status() == ControllerLease.Status.ACTING;
  }

  /** Whether this controller's heartbeats reach Hazelcast. Safe to call from any thread. */
  public boolean isConnected() {
    return loop != null && loop.lease().status() != ControllerLease.Status.OUT_OF_TOUCH;
  }

  @Override
  public Future<?> start() {
    return state
        .replica(context)
        .onSuccess(
            replica -> {
              loop =
                  new ReconcileLoop<>(
                      role, context, replica, state.presence(), reconciler, onCommitted, timeouts);
              loop.start();
            });
  }

  @Override
  public Future<?> stop() {
    return loop == null ? Future.succeededFuture() : loop.stop();
  }
}
