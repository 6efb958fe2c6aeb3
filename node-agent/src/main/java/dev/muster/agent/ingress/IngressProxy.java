package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Listener;
import dev.muster.protocol.v1.Release;
import dev.muster.store.v1.ListenerStatus;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The {@link Ingress} that runs inside the agent: a listener per port and a pool of backends. */
final class IngressProxy implements Ingress {
  /** The delay before retrying a port that could not be opened. */
  static final Duration RETRY_DELAY = Duration.ofSeconds(1);

  private final BackendPool backends;
  private final ListenerReconciler listenerReconciler;

  IngressProxy(Context context, Duration retry, Runnable onChange, Consumer<String> onDrained) {
    backends = new BackendPool(taskId -> context.runOnContext(v -> onDrained.accept(taskId)));
    listenerReconciler =
        new ListenerReconciler(
            context, backends, retry, () -> context.runOnContext(v -> onChange.run()));
  }

  @Override
  public void apply(List<Listener> listeners, List<Release> releases, List<Port> ownPorts) {
    listenerReconciler.apply(listeners, releases, ownPorts);
  }

  @Override
  public void serve(String taskId, TaskBackend backend) {
    backends.serve(taskId, backend);
  }

  @Override
  public void withdraw(String taskId) {
    backends.withdraw(taskId);
  }

  @Override
  public int openConnections(String taskId) {
    return backends.openFlows(taskId);
  }

  @Override
  public void disconnect(String taskId) {
    backends.disconnect(taskId);
  }

  @Override
  public List<ListenerStatus> listeners() {
    return listenerReconciler.statuses();
  }

  @Override
  public List<String> released() {
    return listenerReconciler.released();
  }

  @Override
  public Future<Void> close() {
    Future<Void> closed = listenerReconciler.closeAll();
    backends.disconnectAll();
    return closed;
  }
}
