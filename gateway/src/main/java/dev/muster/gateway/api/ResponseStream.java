package dev.muster.gateway.api;

import io.vertx.core.Future;

/** The sending end of a streamed answer. */
public interface ResponseStream<T> {
  /** Sends the message, or queues it. After the client has left, it does nothing. */
  void send(T message);

  /** Completes once the client has caught up enough for more to be sent, or has left. */
  Future<Void> drained();

  /** Completes when the client leaves or the stream has ended. */
  Future<Void> closed();
}
