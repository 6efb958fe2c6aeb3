package dev.muster.gateway.api;

import io.vertx.core.Future;

/** The sending end of a streaming response, with backpressure. */
public interface ResponseStream<T> {
  /** Sends or queues the message. Does nothing after the client has disconnected. */
  void send(T message);

  /** Completes once the client has caught up enough to take more, or has disconnected. */
  Future<Void> drained();

  /** Completes when the client disconnects or the stream ends. */
  Future<Void> closed();
}
