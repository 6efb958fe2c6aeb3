package dev.muster.gateway.agents;

import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_RECEIVE;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_SEND;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.util.Objects.requireNonNull;

import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.protocol.v1.OpenTransfer;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.protocol.v1.VolumeMessage;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.protocol.v1.VolumeResult;
import dev.muster.rules.AgentProtocol;
import dev.muster.streams.TransferStream;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/**
 * Sends agents requests about volumes, and passes an archive from one stream to another. It holds
 * one chunk at a time, and reads the next only once the receiver has taken that.
 */
public final class VolumeRelay {
  /** An agent has answered that it cannot do the work. Any other failure is of the way to it. */
  public static final class AgentFailure extends RuntimeException {
    private static final long serialVersionUID = 1;

    public AgentFailure(String message) {
      super(message, null, false, false);
    }
  }

  /** One end of a transfer, with its name for messages. */
  public record Peer(String name, TransferStream stream) {
    public Future<Void> write(VolumeMessage.Builder message) {
      return stream.write(message).recover(this::named);
    }

    /** The next message. A result that holds an error fails. */
    public Future<VolumeMessage> read() {
      return stream
          .read()
          .recover(this::named)
          .map(TransferMessage::getVolume)
          .compose(
              message ->
                  message.getResult().getError().isEmpty()
                      ? succeededFuture(message)
                      : failedFuture(
                          new AgentFailure(name + ": " + message.getResult().getError())));
    }

    private <T> Future<T> named(Throwable cause) {
      return failedFuture(
          cause instanceof ApiException
              ? cause
              : new IOException(name + ": " + cause.getMessage()));
    }
  }

  private final Vertx vertx;
  private final ClusterView view;
  private final TransferBroker transfers;

  VolumeRelay(Vertx vertx, ClusterView view, TransferBroker transfers) {
    this.vertx = vertx;
    this.view = view;
    this.transfers = transfers;
  }

  /**
   * Sends the request, and ends the transfer when the work is over.
   *
   * @param cancelled ends it sooner, and with it the agent's programs
   */
  public <T> Future<T> open(
      String nodeId,
      VolumeRequest.Builder request,
      Future<?> cancelled,
      Function<Peer, Future<T>> work) {
    String name = view.nodeName(nodeId);
    if (view.hasNode(nodeId, node -> node.lacks(AgentProtocol.Feature.VOLUME_TRANSFERS)))
      return failedFuture(new AgentFailure(name + ": its agent must be upgraded first"));
    VolumeMessage.Builder first = VolumeMessage.newBuilder().setRequest(request);
    var opened = new AtomicBoolean();
    return transfers
        .withAgent(
            nodeId,
            OpenTransfer.newBuilder().setVolumes(true).setBulk(carriesArchive(request)),
            stream -> {
              opened.set(true);
              cancelled.onComplete(done -> stream.close("the transfer was given up"));
              var agent = new Peer(name, stream);
              return agent.write(first).compose(sent -> work.apply(agent));
            })
        .recover(
            cause ->
                failedFuture(
                    opened.get() ? cause : new IOException(name + ": " + cause.getMessage())));
  }

  /** A client's call as one end of a transfer. Close its stream when the work is over. */
  public Peer client(
      Supplier<Future<Optional<TransferMessage>>> in, Function<TransferMessage, Future<Void>> out) {
    return new Peer("the client", new TransferStream(vertx, in, out));
  }

  /** For a request that carries no archive. */
  public Future<VolumeResult> ask(
      String nodeId, VolumeRequest.Builder request, Future<?> cancelled) {
    return open(nodeId, request, cancelled, this::result);
  }

  /** Like the other, and gives up after this long. */
  public Future<VolumeResult> ask(String nodeId, VolumeRequest.Builder request, Duration limit) {
    Promise<Void> late = Promise.promise();
    long timer = vertx.setTimer(limit.toMillis(), fired -> late.complete());
    return ask(nodeId, request, late.future()).andThen(done -> vertx.cancelTimer(timer));
  }

  /** Passes on one archive. Succeeds once the receiving agent has it unpacked and on disk. */
  public Future<Void> deliver(Peer sender, Peer receiver, IntConsumer onBytes) {
    // The receiver may give up at any time, so its answer is read meanwhile.
    return Future.all(pass(sender, receiver, onBytes), result(receiver)).mapEmpty();
  }

  /** Passes on one archive, up to its last chunk. */
  public Future<Void> pass(Peer sender, Peer receiver, IntConsumer onBytes) {
    return TransferStream.repeat(
        vertx.getOrCreateContext(),
        () ->
            sender
                .read()
                .compose(
                    message -> {
                      if (!message.hasChunk() && !message.hasWorking())
                        return failedFuture(sender.name() + " sent no archive");
                      onBytes.accept(message.getChunk().getData().size());
                      return receiver.write(message.toBuilder()).map(message.getChunk().getLast());
                    }));
  }

  private Future<VolumeResult> result(Peer agent) {
    var last = new AtomicReference<>(VolumeMessage.getDefaultInstance());
    return TransferStream.repeat(
            vertx.getOrCreateContext(),
            () -> agent.read().onSuccess(last::set).map(VolumeMessage::hasResult))
        .map(done -> requireNonNull(last.get()).getResult());
  }

  private static boolean carriesArchive(VolumeRequest.Builder request) {
    return request.getAction() == VOLUME_ACTION_SEND
        || request.getAction() == VOLUME_ACTION_RECEIVE;
  }
}
