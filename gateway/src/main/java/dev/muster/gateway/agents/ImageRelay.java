package dev.muster.gateway.agents;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.MissingLayers;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.api.v1.ShippedImage;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.rules.ShippedImages;
import dev.muster.streams.TransferStream;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Passes an image from one stream to another. It holds one piece of a layer at a time, and reads
 * the next only once the receiver has taken that.
 */
record ImageRelay(Vertx vertx) {
  /** One end of a transfer is at fault. The message is that end's own. */
  static final class TransferException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final boolean ofSender;

    TransferException(boolean ofSender, Throwable cause) {
      super(cause.getMessage(), null, false, false);
      this.ofSender = ofSender;
    }

    static boolean isOfSender(Throwable failure) {
      return failure instanceof TransferException transfer && transfer.ofSender;
    }
  }

  /** Asks an agent for an image that it has. */
  static Future<ShippedImage> request(TransferStream sender, String key) {
    return sender
        .write(TransferMessage.newBuilder().setWanted(key))
        .compose(sent -> sender.read())
        .map(message -> message.getFromSender().getImage())
        .compose(
            image ->
                ShippedImages.key(image).equals(key)
                    ? succeededFuture(image)
                    : failedFuture("it has another image under that key"))
        .recover(cause -> failedFuture(new TransferException(true, cause)));
  }

  /**
   * Offers the image to the receiver, and passes on the layers that it lacks. Succeeds once the
   * receiver has the image on disk, and otherwise fails with a {@link TransferException}.
   */
  Future<Void> relay(ShippedImage image, TransferStream sender, TransferStream receiver) {
    return receiver
        .write(SendImageRequest.newBuilder().setImage(image))
        .compose(sent -> receiver.read())
        .compose(answer -> relayLayers(answer.getFromReceiver().getMissing(), sender, receiver))
        .recover(
            cause ->
                failedFuture(
                    cause instanceof TransferException
                        ? cause
                        : new TransferException(false, cause)));
  }

  private Future<Void> relayLayers(
      MissingLayers missing, TransferStream sender, TransferStream receiver) {
    Function<Throwable, Throwable> blameSender = cause -> new TransferException(true, cause);
    Future<Void> sent =
        sender
            .write(SendImageResponse.newBuilder().setMissing(missing))
            .recover(cause -> failedFuture(blameSender.apply(cause)));
    Supplier<Future<Boolean>> relayChunk =
        () ->
            sender
                .readChunk()
                .recover(cause -> failedFuture(blameSender.apply(cause)))
                .compose(
                    chunk ->
                        receiver
                            .write(SendImageRequest.newBuilder().setChunk(chunk))
                            .map(chunk.getLast()));
    Context context = vertx.getOrCreateContext();
    for (int layer = 0; layer < missing.getLayersCount(); layer++)
      sent = sent.compose(done -> TransferStream.repeat(context, relayChunk));
    // The receiver may give up at any time, so its answer is read meanwhile.
    Future<Void> stored =
        receiver
            .read()
            .compose(
                answer ->
                    answer.getFromReceiver().hasStored()
                        ? succeededFuture()
                        : failedFuture("it did not store the image"));
    return Future.all(sent, stored).mapEmpty();
  }
}
