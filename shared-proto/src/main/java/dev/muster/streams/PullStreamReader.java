package dev.muster.streams;

import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.grpc.common.GrpcReadStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads a gRPC stream one message at a time, and applies back-pressure until the next message is requested. Use it on the stream's context, with at most one request outstanding.
 */
public final class PullStreamReader<T> {
  private final GrpcReadStream<T> stream;
  private final Deque<T> arrived = new ArrayDeque<>();
  private final Promise<Optional<T>> ended = Promise.promise();
  private @Nullable Promise<Optional<T>> asked;

  public PullStreamReader(GrpcReadStream<T> stream) {
    this.stream = stream;
    ended.future().onComplete(done -> answer());
    stream.exceptionHandler(ended::tryFail);
    stream.errorHandler(error -> ended.tryFail("the stream was reset"));
    stream.invalidMessageHandler(ended::tryFail);
    stream.handler(
        message -> {
          arrived.add(message);
          if (asked == null) stream.pause();
          answer();
        });
    stream.end().onSuccess(end -> ended.tryComplete(Optional.empty())).onFailure(ended::tryFail);
  }

  /**
   * The next message, or empty at the end. A broken stream fails only after its earlier messages.
   */
  public Future<Optional<T>> next() {
    Promise<Optional<T>> next = Promise.promise();
    asked = next;
    answer();
    if (asked != null) stream.resume();
    return next.future();
  }

  /**
   * Passes each remaining message to the handler, and waits for the handler's future before reading the next. Stops at the end of the stream or at the first failure.
   */
  public Future<Void> forEach(Function<T, Future<?>> taker) {
    Promise<Void> done = Promise.promise();
    pass(taker, done);
    return done.future();
  }

  // Uses one promise, because a chain of composed futures would grow with the stream.
  private void pass(Function<T, Future<?>> taker, Promise<Void> done) {
    next()
        .compose(
            message ->
                message.map(it -> taker.apply(it).map(true)).orElse(Future.succeededFuture(false)))
        .onFailure(done::fail)
        .onSuccess(
            more -> {
              if (more) pass(taker, done);
              else done.complete();
            });
  }

  private void answer() {
    Promise<Optional<T>> waiting = asked;
    if (waiting == null || (arrived.isEmpty() && !ended.future().isComplete())) return;
    asked = null;
    if (arrived.isEmpty()) waiting.handle(ended.future());
    else waiting.complete(Optional.of(arrived.remove()));
  }
}
