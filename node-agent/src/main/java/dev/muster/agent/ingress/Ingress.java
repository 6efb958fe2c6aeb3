package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Listener;
import dev.muster.protocol.v1.Release;
import dev.muster.store.v1.ListenerStatus;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Consumer;

/**
 * This node's published ports. A task goes through {@link #serve}, {@link #withdraw} and {@link
 * #cut}; each may be repeated, and the last two accept a task that never served.
 *
 * <p>Use it from the event loop that made it. No method blocks, and no callback runs inside one of
 * them.
 */
public interface Ingress {
  /**
   * The real one, which relays on the context's event loop.
   *
   * @param onChange run when {@link #listeners} or {@link #released} may have changed
   * @param onDrained given a withdrawn task's id when its last connection has ended
   */
  static Ingress create(Context context, Runnable onChange, Consumer<String> onDrained) {
    return new IngressProxy(context, IngressProxy.RETRY, onChange, onDrained);
  }

  /**
   * Opens these listeners and closes all others. A port that cannot be opened is tried until it
   * can. Repeating it changes nothing.
   *
   * @param ownPorts the host-mode ports that Muster's own containers hold: a listener waits for
   *     these without reporting a problem
   */
  void apply(List<Listener> listeners, List<Release> releases, List<Port> ownPorts);

  /** Sends new connections to a healthy task, at this destination in place of any earlier one. */
  void serve(String taskId, TaskBackend destination);

  /** Sends the task no new connections. Its open ones carry on. */
  void withdraw(String taskId);

  /** The task's TCP connections, those still being made included, and its UDP flows. */
  int openConnections(String taskId);

  /**
   * Withdraws the task, closes what is still open and forgets it: nothing reaches it after this
   * returns. Call it whenever its container is gone, and before reporting it stopped.
   */
  void cut(String taskId);

  /** One for each listener that was last applied, in that order. */
  List<ListenerStatus> listeners();

  /**
   * The ids of the releases last applied that are done: the socket is closed, or it now belongs to
   * one of the listeners that were applied with them.
   */
  List<String> released();

  /** Closes every listener and connection. */
  Future<Void> close();
}
