package dev.muster.agent.session;

import static io.vertx.core.Future.failedFuture;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.OpenTransfer;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.streams.TransferStream;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;

/** Opens one session's calls for transfers, at the gateway's request or at a pull's. */
record TransferCalls(Vertx vertx, GatewayRequestedStreams calls) implements ImageTransfers.Dialer {
  @Override
  public Future<Void> call(Function<TransferStream, Future<Void>> work) {
    return open(UUID.randomUUID().toString(), /* bulk= */ false, work);
  }

  void serve(OpenTransfer request, Function<TransferStream, Future<Void>> handler) {
    open(
        request.getId(),
        request.getBulk(),
        stream ->
            stream
                .write(TransferMessage.newBuilder().setId(request.getId()))
                .compose(sent -> handler.apply(stream)));
  }

  /** The work's own result counts, since a call that the session's end closes does not fail. */
  @CanIgnoreReturnValue
  private Future<Void> open(String id, boolean bulk, Function<TransferStream, Future<Void>> work) {
    var result = new AtomicReference<Future<Void>>();
    return calls
        .open(
            id,
            AgentGatewayGrpcClient.Transfer,
            bulk,
            (out, finished) -> {
              Future<OnDemandStreamReader<TransferMessage>> in =
                  out.response().map(OnDemandStreamReader::new);
              var stream =
                  new TransferStream(
                      vertx, () -> in.compose(OnDemandStreamReader::next), out::write);
              finished.future().onComplete(done -> stream.close("the gateway has disconnected"));
              result.set(work.apply(stream));
              return requireNonNull(result.get());
            })
        .transform(
            ended -> requireNonNullElse(result.get(), failedFuture("cannot reach the gateway")));
  }
}
