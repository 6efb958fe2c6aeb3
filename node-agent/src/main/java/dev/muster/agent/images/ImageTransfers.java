package dev.muster.agent.images;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.MissingLayers;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.api.v1.ShippedImage;
import dev.muster.api.v1.StoredImage;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.rules.ShippedImages;
import dev.muster.streams.TransferStream;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.WorkerExecutor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Sends and receives the images of a {@link ShippedImageStore}, over streams that the gateway
 * relays. Use it from the agent's event loop.
 */
public final class ImageTransfers {
  private static final int THREADS = 4;

  /** Opens a transfer with the gateway, for as long as the work takes. */
  public interface Dialer {
    Future<Void> call(Function<TransferStream, Future<Void>> work);
  }

  /** Work on the disk, which may take minutes for a large layer. */
  interface DiskWork {
    void run() throws IOException;
  }

  private final Context context;
  private final ShippedImageStore store;
  private final WorkerExecutor disk;
  private final Queue<ShippedImage> receiving = new ConcurrentLinkedQueue<>();
  private Dialer dialer = work -> failedFuture("the agent has no session with a gateway");
  private Runnable onChange = () -> {};
  private Consumer<String> onReceived = key -> {};

  public ImageTransfers(Context context, ShippedImageStore store) {
    this.context = context;
    this.store = store;
    disk = context.owner().createSharedWorkerExecutor("muster-images", THREADS, 1, TimeUnit.HOURS);
  }

  /** The keys of the images that this node has. */
  public List<String> keys() {
    return store.keys();
  }

  /** Sets the session to fetch through, and the listener for a change of {@link #keys}. */
  public void connect(Dialer session, Runnable listener) {
    dialer = session;
    onChange = listener;
  }

  /** Serves a transfer that the gateway asked for, in whichever direction. */
  public Future<Void> serve(TransferStream stream) {
    return converse(
        stream,
        first ->
            first.hasWanted()
                ? send(stream, first.getWanted())
                : receive(stream, first.getFromSender().getImage(), new Progress(() -> {})));
  }

  /**
   * Gets an image from a peer.
   *
   * @param cancelled hangs up when it completes
   */
  Future<Void> fetch(String key, Future<?> cancelled, Progress progress) {
    return dialer.call(
        stream -> {
          cancelled.onComplete(done -> stream.close("the transfer was cancelled"));
          return stream
              .write(TransferMessage.newBuilder().setWanted(key))
              .compose(
                  sent ->
                      converse(
                          stream,
                          first -> receive(stream, first.getFromSender().getImage(), progress)));
        });
  }

  ShippedImageStore store() {
    return store;
  }

  void onReceived(Consumer<String> listener) {
    onReceived = listener;
  }

  Future<Void> removeUnusedLayers(Instant writtenBefore) {
    return change(() -> store.removeUnusedLayers(writtenBefore, receiving));
  }

  /** Runs work that may add or remove images. */
  Future<Void> change(DiskWork work) {
    return run(work).andThen(done -> onChange.run());
  }

  <T> Future<T> call(Callable<T> work) {
    return disk.executeBlocking(work, /* ordered= */ false);
  }

  private Future<Void> run(DiskWork work) {
    return call(() -> {
          work.run();
          return true;
        })
        .mapEmpty();
  }

  /**
   * Runs this side's part, and tells the other side of a failure. The gateway ends the call, since
   * hanging up first could lose the last message.
   */
  private static Future<Void> converse(
      TransferStream stream, Function<TransferMessage, Future<Void>> part) {
    return stream
        .read()
        .compose(
            first ->
                part.apply(first)
                    .onFailure(
                        cause ->
                            stream.write(TransferMessage.newBuilder().setFailure(describe(cause))))
                    .eventually(stream::awaitEnd));
  }

  private static String describe(Throwable cause) {
    return cause instanceof FileSystemException
        ? cause.toString()
        : String.valueOf(cause.getMessage());
  }

  private Future<Void> send(TransferStream stream, String key) {
    return call(() -> store.read(key))
        .onFailure(damaged -> onChange.run())
        .compose(
            image ->
                stream
                    .write(SendImageRequest.newBuilder().setImage(image))
                    .compose(sent -> stream.read())
                    .compose(
                        answer ->
                            sendLayers(
                                stream,
                                image,
                                answer.getFromReceiver().getMissing().getLayersList())));
  }

  private Future<Void> sendLayers(TransferStream stream, ShippedImage image, List<String> layers) {
    if (!image.getLayersList().containsAll(layers))
      return failedFuture("the image has no such layer");
    Future<Void> all = succeededFuture();
    for (String layer : layers) {
      all =
          all.compose(
                  done -> call(() -> Files.newInputStream(store.checkedLayerFile(image, layer))))
              .compose(
                  file ->
                      TransferStream.repeat(context, () -> sendChunk(stream, file))
                          .eventually(() -> run(file::close)));
    }
    return all.onFailure(damaged -> onChange.run());
  }

  private Future<Boolean> sendChunk(TransferStream stream, InputStream file) {
    return call(() -> ShippedImages.readChunk(file))
        .compose(
            chunk ->
                stream.write(SendImageRequest.newBuilder().setChunk(chunk)).map(chunk.getLast()));
  }

  private Future<Void> receive(TransferStream stream, ShippedImage image, Progress progress) {
    Optional<String> error = ShippedImages.findError(image);
    if (error.isPresent()) return failedFuture(error.get());
    String key = ShippedImages.key(image);
    receiving.add(image);
    return call(() -> store.missingLayers(image))
        .onSuccess(
            missing ->
                progress.total =
                    missing.stream()
                        .mapToLong(layer -> image.getLayerBytesOrDefault(layer, 0))
                        .sum())
        .compose(missing -> receiveLayers(stream, image.getStack(), missing, progress))
        .compose(all -> change(() -> store.add(image)))
        .andThen(done -> receiving.remove(image))
        .onSuccess(added -> onReceived.accept(key))
        .compose(
            added ->
                stream.write(
                    SendImageResponse.newBuilder()
                        .setStored(StoredImage.newBuilder().setKey(key))));
  }

  private Future<Void> receiveLayers(
      TransferStream stream, String stack, List<String> layers, Progress progress) {
    Future<Void> all =
        stream.write(
            SendImageResponse.newBuilder()
                .setMissing(MissingLayers.newBuilder().addAllLayers(layers)));
    for (String layer : layers) {
      all =
          all.compose(done -> call(() -> store.writeLayer(stack, layer)))
              .compose(
                  file ->
                      TransferStream.repeat(context, () -> receiveChunk(stream, file, progress))
                          .eventually(() -> run(file::close)));
    }
    return all;
  }

  private Future<Boolean> receiveChunk(
      TransferStream stream, ShippedImageStore.LayerWriter file, Progress progress) {
    return stream
        .readChunk()
        .onSuccess(chunk -> progress.advance(chunk.getData().size()))
        .compose(chunk -> run(() -> file.write(chunk)).map(chunk.getLast()));
  }

  /** Counts the bytes of one transfer. */
  static final class Progress {
    private static final int STEPS = 20;

    private final Runnable onStep;
    private long total;
    private long done;

    Progress(Runnable onStep) {
      this.onStep = onStep;
    }

    PullProgress get() {
      return PullProgress.newBuilder().setDoneBytes(done).setTotalBytes(total).build();
    }

    private void advance(int bytes) {
      long step = Math.max(ShippedImages.MAX_CHUNK_BYTES, total / STEPS);
      boolean stepped = done / step != (done + bytes) / step;
      done += bytes;
      if (stepped) onStep.run();
    }
  }
}
