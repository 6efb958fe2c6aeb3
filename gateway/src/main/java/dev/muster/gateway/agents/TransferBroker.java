package dev.muster.gateway.agents;

import static io.vertx.core.Future.failedFuture;

import dev.muster.model.ApiException;
import dev.muster.protocol.v1.CloseTransfer;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.OpenTransfer;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.streams.BulkConnections;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.streams.TransferStream;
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

/**
 * Opens transfers with agents, for images and volumes alike. Only an agent can make a call, so this
 * asks it to, and gives the call to whoever waits for it.
 */
final class TransferBroker {
  /** Serves an agent's own request for an image. */
  interface FetchHandler {
    Future<Void> fetch(String nodeId, String key, TransferStream receiver);
  }

  private record AwaitedCall(String nodeId, Promise<TransferStream> stream) {}

  private final Vertx vertx;
  private final Function<String, Optional<AgentSession>> sessions;
  private final Duration timeout;
  private final Map<String, AwaitedCall> awaited = new HashMap<>();

  TransferBroker(Vertx vertx, Function<String, Optional<AgentSession>> sessions, Duration timeout) {
    this.vertx = vertx;
    this.sessions = sessions;
    this.timeout = timeout;
  }

  /** Has the node's agent open a transfer of an image, and ends that when the work is over. */
  Future<Void> withAgent(String nodeId, Function<TransferStream, Future<Void>> work) {
    return withAgent(nodeId, OpenTransfer.newBuilder(), work);
  }

  <T> Future<T> withAgent(
      String nodeId, OpenTransfer.Builder kind, Function<TransferStream, Future<T>> work) {
    AgentSession session = sessions.apply(nodeId).orElse(null);
    if (session == null) return failedFuture("its agent is not connected");
    String id = UUID.randomUUID().toString();
    Promise<TransferStream> opened = Promise.promise();
    awaited.put(id, new AwaitedCall(nodeId, opened));
    session.trackRequest(opened);
    long timer =
        vertx.setTimer(timeout.toMillis(), fired -> opened.tryFail("its agent does not answer"));
    session.send(GatewayMessage.newBuilder().setOpenTransfer(kind.setId(id)));
    return opened
        .future()
        .compose(stream -> work.apply(stream).andThen(done -> stream.close("it has ended")))
        .andThen(
            done -> {
              awaited.remove(id);
              vertx.cancelTimer(timer);
              session.send(
                  GatewayMessage.newBuilder()
                      .setCloseTransfer(CloseTransfer.newBuilder().setId(id)));
            });
  }

  void receive(
      String nodeId,
      GrpcServerRequest<TransferMessage, TransferMessage> call,
      FetchHandler fetches) {
    AgentSession session = sessions.apply(nodeId).orElse(null);
    if (session == null) {
      AgentCallGuard.refuse(call, ApiException.refused("this node has no session"));
      return;
    }
    BulkConnections.widenWindow(call.connection());
    var stream =
        new TransferStream(vertx, new OnDemandStreamReader<>(call)::next, call.response()::write);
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
                        TransferMessage.newBuilder()
                            .setFailure(String.valueOf(done.cause().getMessage()))
                            .build());
            });
  }

  private Future<Void> attach(String nodeId, String id, TransferStream stream) {
    AwaitedCall call = awaited.get(id);
    if (call == null || !call.nodeId().equals(nodeId) || !call.stream().tryComplete(stream))
      return failedFuture("nobody waits for this call");
    return stream.closed().mapEmpty();
  }
}
