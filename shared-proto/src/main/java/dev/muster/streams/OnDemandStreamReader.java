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
 * Reads a gRPC stream one message at a time, and applies back-pressure until the next message is
 * requested. Use it on the stream's context, with at most one request outstanding.
 */
public final class OnDemandStreamReader<T> {
  private final GrpcReadStream<T> stream;
  private final Deque<T> buffered = new ArrayDeque<>();
  private final Promise<Optional<T>> ended = Promise.promise();
  private @Nullable Promise<Optional<T>> pendingRead;

  public OnDemandStreamReader(GrpcReadStream<T> stream) {
    this.stream = stream;
    ended.future().onComplete(done -> completePendingRead());
    stream.exceptionHandler(ended::tryFail);
    stream.errorHandler(error -> ended.tryFail("the stream was reset"));
    stream.invalidMessageHandler(ended::tryFail);
    stream.handler(
        message -> {
          buffered.add(message);
          if (pendingRead == null) stream.pause();
          completePendingRead();
        });
    stream.end().onSuccess(end -> ended.tryComplete(Optional.empty())).onFailure(ended::tryFail);
  }

  /**
   * The next message, or empty at the end. A broken stream fails only after its earlier messages.
   */
  public Future<Optional<T>> next() {
    Promise<Optional<T>> next = Promise.promise();
    pendingRead = next;
    completePendingRead();
    if (buffered.isEmpty()) stream.resume();
    return next.future();
  }

  /** Completes when the stream has ended or broken, though messages may be left to read. */
  public Future<Void> ended() {
    return ended.future().mapEmpty();
  }

  /**
   * Passes each remaining message to the handler, and waits for the handler's future before reading
   * the next. Stops at the end of the stream or at the first failure.
   */
  public Future<Void> forEach(Function<T, Future<?>> handler) {
    Promise<Void> done = Promise.promise();
    readLoop(handler, done);
    return done.future();
  }

  // Uses one promise, because a chain of composed futures would grow with the stream.
  private void readLoop(Function<T, Future<?>> handler, Promise<Void> done) {
    next()
        .compose(
            message ->
                message
                    .map(it -> handler.apply(it).map(true))
                    .orElse(Future.succeededFuture(false)))
        .onFailure(done::fail)
        .onSuccess(
            more -> {
              if (more) readLoop(handler, done);
              else done.complete();
            });
  }

  private void completePendingRead() {
    Promise<Optional<T>> waiting = pendingRead;
    if (waiting == null || (buffered.isEmpty() && !ended.future().isComplete())) return;
    pendingRead = null;
    if (buffered.isEmpty()) waiting.handle(ended.future());
    else waiting.complete(Optional.of(buffered.remove()));
  }
}
