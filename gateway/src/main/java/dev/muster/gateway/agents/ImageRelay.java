package dev.muster.gateway.agents;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.MissingLayers;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.api.v1.ShippedImage;
import dev.muster.model.ApiException;
import dev.muster.protocol.v1.CloseImageTransfer;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.ImageTransferMessage;
import dev.muster.protocol.v1.OpenImageTransfer;
import dev.muster.rules.ShippedImages;
import dev.muster.streams.ImageTransferStream;
import dev.muster.streams.OnDemandStreamReader;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.server.GrpcServerRequest;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Opens image transfers with agents, and passes an image from one stream to another. It holds one
 * piece of a layer at a time, and reads the next only once the receiver has taken that.
 */
final class ImageRelay {
  /** Serves an agent's own request for an image. */
  interface FetchHandler {
    Future<Void> fetch(String nodeId, String key, ImageTransferStream receiver);
  }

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

  private record AwaitedCall(String nodeId, Promise<ImageTransferStream> stream) {}

  private final Vertx vertx;
  private final Function<String, Optional<AgentSession>> sessions;
  private final Duration timeout;
  private final Map<String, AwaitedCall> awaited = new HashMap<>();

  ImageRelay(Vertx vertx, Function<String, Optional<AgentSession>> sessions, Duration timeout) {
    this.vertx = vertx;
    this.sessions = sessions;
    this.timeout = timeout;
  }

  /** Has the node's agent open a transfer, and ends that when the work is over. */
  Future<Void> withAgent(String nodeId, Function<ImageTransferStream, Future<Void>> work) {
    return withAgent(nodeId, /* volumes= */ false, work);
  }

  <T> Future<T> withAgent(
      String nodeId, boolean volumes, Function<ImageTransferStream, Future<T>> work) {
    AgentSession session = sessions.apply(nodeId).orElse(null);
    if (session == null) return failedFuture("its agent is not connected");
    String id = UUID.randomUUID().toString();
    Promise<ImageTransferStream> opened = Promise.promise();
    awaited.put(id, new AwaitedCall(nodeId, opened));
    session.trackRequest(opened);
    long timer =
        vertx.setTimer(timeout.toMillis(), fired -> opened.tryFail("its agent does not answer"));
    session.send(
        GatewayMessage.newBuilder()
            .setOpenImageTransfer(OpenImageTransfer.newBuilder().setId(id).setVolumes(volumes)));
    return opened
        .future()
        .compose(stream -> work.apply(stream).andThen(done -> stream.close("it has ended")))
        .andThen(
            done -> {
              awaited.remove(id);
              vertx.cancelTimer(timer);
              session.send(
                  GatewayMessage.newBuilder()
                      .setCloseImageTransfer(CloseImageTransfer.newBuilder().setId(id)));
            });
  }

  void receive(
      String nodeId,
      GrpcServerRequest<ImageTransferMessage, ImageTransferMessage> call,
      FetchHandler fetches) {
    AgentSession session = sessions.apply(nodeId).orElse(null);
    if (session == null) {
      AgentCallGuard.refuse(call, ApiException.refused("this node has no session"));
      return;
    }
    var stream =
        new ImageTransferStream(
            vertx, new OnDemandStreamReader<>(call)::next, call.response()::write);
    Promise<Void> connected = Promise.promise();
    session.trackRequest(connected);
    connected.future().onFailure(cause -> stream.close(String.valueOf(cause.getMessage())));
    stream.closed().onComplete(done -> connected.tryComplete());
    stream
        .read()
        .compose(
            first ->
                first.hasWanted()
                    ? fetches.fetch(nodeId, first.getWanted(), stream)
                    : attach(nodeId, first.getId(), stream))
        .onComplete(
            done -> {
              stream.close("it has ended");
              if (done.succeeded()) call.response().end();
              else
                call.response()
                    .end(
                        ImageTransferMessage.newBuilder()
                            .setFailure(String.valueOf(done.cause().getMessage()))
                            .build());
            });
  }

  private Future<Void> attach(String nodeId, String id, ImageTransferStream stream) {
    AwaitedCall call = awaited.get(id);
    if (call == null || !call.nodeId().equals(nodeId) || !call.stream().tryComplete(stream))
      return failedFuture("nobody waits for this call");
    return stream.closed().mapEmpty();
  }

  /** Asks an agent for an image that it has. */
  static Future<ShippedImage> request(ImageTransferStream sender, String key) {
    return sender
        .write(ImageTransferMessage.newBuilder().setWanted(key))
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
  Future<Void> relay(ShippedImage image, ImageTransferStream sender, ImageTransferStream receiver) {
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
      MissingLayers missing, ImageTransferStream sender, ImageTransferStream receiver) {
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
      sent = sent.compose(done -> ImageTransferStream.repeat(context, relayChunk));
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
