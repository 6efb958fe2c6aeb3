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

/**
 * The {@link Ingress} that runs inside the agent: a listener per port and a pool of backends.
 */
final class IngressProxy implements Ingress {
  /**
   * The delay before retrying a port that could not be opened.
   */
  static final Duration RETRY = Duration.ofSeconds(1);

  private final BackendPool backends;
  private final ListenerReconciler ports;

  IngressProxy(Context context, Duration retry, Runnable onChange, Consumer<String> onDrained) {
    backends = new BackendPool(taskId -> context.runOnContext(v -> onDrained.accept(taskId)));
    ports =
        new ListenerReconciler(
            context, backends, retry, () -> context.runOnContext(v -> onChange.run()));
  }

  @Override
  public void apply(List<Listener> listeners, List<Release> releases, List<Port> ownPorts) {
    ports.apply(listeners, releases, ownPorts);
  }

  @Override
  public void serve(String taskId, TaskBackend destination) {
    backends.serve(taskId, destination);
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
  public void cut(String taskId) {
    backends.cut(taskId);
  }

  @Override
  public List<ListenerStatus> listeners() {
    return ports.statuses();
  }

  @Override
  public List<String> released() {
    return ports.released();
  }

  @Override
  public Future<Void> close() {
    Future<Void> closed = ports.closeAll();
    backends.cutAll();
    return closed;
  }
}
