package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Listener;
import dev.muster.protocol.v1.Release;
import dev.muster.store.v1.ListenerStatus;
import io.vertx.core.Future;
import java.util.List;

/**
 * The proxy for this node's published ports. A task goes through {@link #serve}, {@link #withdraw}
 * and {@link #disconnect}. Each is idempotent, and the last two accept a task that never served.
 *
 * <p>Use it from the event loop that made it. No method blocks, and none runs a callback before it
 * returns.
 */
public interface Ingress {

  /**
   * Opens these listeners and closes all others. A port that cannot be opened is retried until it
   * opens. Idempotent.
   *
   * @param ownPorts the host-mode ports that Muster's own containers hold: a listener waits for
   *     these without reporting a problem
   */
  void apply(List<Listener> listeners, List<Release> releases, List<Port> ownPorts);

  /** Sets the addresses of the other nodes, whose proxies may forward to any port. */
  void setNodeAddresses(List<String> addresses);

  /** Starts sending new connections to a healthy task. Replaces the task's earlier backend. */
  void serve(String taskId, TaskBackend backend);

  /** Stops sending the task new connections. Its open connections carry on. */
  void withdraw(String taskId);

  /** Counts the task's TCP connections, including those still connecting, and its UDP flows. */
  int openConnections(String taskId);

  /**
   * Withdraws the task, closes its connections and forgets it, so no traffic reaches it after this
   * returns. Call it whenever the task's container is gone, and before reporting the task stopped.
   */
  void disconnect(String taskId);

  /** The status of each listener given to the last {@link #apply}, in the same order. */
  List<ListenerStatus> listeners();

  /**
   * The ids of the port releases, from the last {@link #apply}, that are complete: the socket is
   * closed, or now belongs to one of the applied listeners.
   */
  List<String> released();

  /** Closes every listener and connection. */
  Future<Void> close();
}
