package dev.muster.streams;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.LayerChunk;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.protocol.v1.VolumeMessage;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.ShippedImages;
import dev.muster.time.PeriodicTimer;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * One end of a transfer of an image or a volume. Every read and write completes: it fails once the
 * stream is closed, has stalled, or brings the other end's failure. Use it on one context, and
 * always close it.
 */
public final class TransferStream {
  /** Long, because a client exports its image, and a node checks a layer, between two messages. */
  private static final Duration STALL_TIMEOUT = Duration.ofMinutes(5);

  private final Vertx vertx;
  private final Supplier<Future<Optional<TransferMessage>>> in;
  private final Function<TransferMessage, Future<Void>> out;
  private final Set<Promise<?>> pending = new HashSet<>();
  private final Promise<String> closed = Promise.promise();
  private boolean advanced = true;

  /**
   * Wraps a call's two directions.
   *
   * @param in gives the next message, or empty at the end
   * @param out completes when it can take more
   */
  public TransferStream(
      Vertx vertx,
      Supplier<Future<Optional<TransferMessage>>> in,
      Function<TransferMessage, Future<Void>> out) {
    this.vertx = vertx;
    this.in = in;
    this.out = out;
    long timer = PeriodicTimer.start(vertx, STALL_TIMEOUT, id -> checkProgress());
    closed().onComplete(done -> vertx.cancelTimer(timer));
  }

  public Future<TransferMessage> read() {
    return track(in)
        .compose(
            next -> {
              if (next.isEmpty()) return failedFuture("the transfer ended early");
              return next.get().hasFailure()
                  ? failedFuture(next.get().getFailure())
                  : succeededFuture(next.get());
            });
  }

  public Future<Void> write(TransferMessage.Builder message) {
    return track(() -> out.apply(message.build()));
  }

  public Future<Void> write(SendImageRequest.Builder message) {
    return write(TransferMessage.newBuilder().setFromSender(message));
  }

  public Future<Void> write(SendImageResponse.Builder message) {
    return write(TransferMessage.newBuilder().setFromReceiver(message));
  }

  public Future<Void> write(VolumeMessage.Builder message) {
    return write(TransferMessage.newBuilder().setVolume(message));
  }

  /** Reads the next piece of a layer, and fails on any other message. */
  public Future<LayerChunk> readChunk() {
    return read()
        .compose(
            message -> {
              LayerChunk chunk = message.getFromSender().getChunk();
              return message.getFromSender().hasChunk()
                      && chunk.getData().size() <= ShippedImages.MAX_CHUNK_BYTES
                  ? succeededFuture(chunk)
                  : failedFuture("expected a piece of a layer, of at most 1 MiB");
            });
  }

  /** Discards messages until the other end ends the stream. Never fails. */
  public Future<Void> awaitEnd() {
    return repeat(vertx.getOrCreateContext(), () -> read().map(false)).otherwiseEmpty();
  }

  /** Completes with the reason. */
  public Future<String> closed() {
    return closed.future();
  }

  public void close(String reason) {
    if (closed.tryComplete(reason))
      List.copyOf(pending).forEach(operation -> operation.tryFail(reason));
  }

  /**
   * Repeats the step until it gives true, as it does for the last piece of a layer or an archive.
   */
  public static Future<Void> repeat(Context context, Supplier<Future<Boolean>> step) {
    Promise<Void> done = Promise.promise();
    repeat(context, step, done);
    return done.future();
  }

  // Neither a chain of futures nor the stack may grow with the data.
  private static void repeat(Context context, Supplier<Future<Boolean>> step, Promise<Void> done) {
    step.get()
        .onFailure(done::fail)
        .onSuccess(
            last -> {
              if (last) done.complete();
              else context.runOnContext(turn -> repeat(context, step, done));
            });
  }

  private <T> Future<T> track(Supplier<Future<T>> operation) {
    if (closed().isComplete()) return failedFuture(closed().result());
    Promise<T> result = Promise.promise();
    pending.add(result);
    succeededFuture()
        .compose(now -> operation.get())
        .onComplete(
            outcome -> {
              advanced = true;
              if (pending.remove(result) && !result.future().isComplete()) result.handle(outcome);
            });
    return result.future();
  }

  private void checkProgress() {
    if (!advanced) close("no progress for " + ProtoTimes.describe(STALL_TIMEOUT));
    advanced = false;
  }
}
