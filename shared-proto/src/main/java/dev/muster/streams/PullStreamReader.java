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
 * The receiving end of a stream, which holds the sender back until the next message is asked for.
 * Use it on the stream's context, and ask for one message at a time.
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

  /** Empty at the end. A broken stream fails only after the messages that came before the break. */
  public Future<Optional<T>> next() {
    Promise<Optional<T>> next = Promise.promise();
    asked = next;
    answer();
    if (asked != null) stream.resume();
    return next.future();
  }

  /** Hands over each further message once the last is dealt with, until the end or a failure. */
  public Future<Void> forEach(Function<T, Future<?>> taker) {
    Promise<Void> done = Promise.promise();
    pass(taker, done);
    return done.future();
  }

  // Not a chain of composed futures, which would grow with the stream.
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
