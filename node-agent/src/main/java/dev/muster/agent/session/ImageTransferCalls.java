package dev.muster.agent.session;

import static io.vertx.core.Future.failedFuture;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.ImageTransferMessage;
import dev.muster.streams.ImageTransferStream;
import dev.muster.streams.OnDemandStreamReader;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;

/** Opens one session's calls for image transfers, at the gateway's request or at a pull's. */
record ImageTransferCalls(Vertx vertx, GatewayRequestedStreams calls)
    implements ImageTransfers.Dialer {
  @Override
  public Future<Void> call(Function<ImageTransferStream, Future<Void>> work) {
    return open(UUID.randomUUID().toString(), work);
  }

  void serve(String id, Function<ImageTransferStream, Future<Void>> handler) {
    open(
        id,
        stream ->
            stream
                .write(ImageTransferMessage.newBuilder().setId(id))
                .compose(sent -> handler.apply(stream)));
  }

  /** The work's own result counts, since a call that the session's end closes does not fail. */
  @CanIgnoreReturnValue
  private Future<Void> open(String id, Function<ImageTransferStream, Future<Void>> work) {
    var result = new AtomicReference<Future<Void>>();
    return calls
        .open(
            id,
            AgentGatewayGrpcClient.TransferImage,
            (out, finished) -> {
              Future<OnDemandStreamReader<ImageTransferMessage>> in =
                  out.response().map(OnDemandStreamReader::new);
              var stream =
                  new ImageTransferStream(
                      vertx, () -> in.compose(OnDemandStreamReader::next), out::write);
              finished.future().onComplete(done -> stream.close("the gateway has disconnected"));
              result.set(work.apply(stream));
              return requireNonNull(result.get());
            })
        .transform(
            ended -> requireNonNullElse(result.get(), failedFuture("cannot reach the gateway")));
  }
}
