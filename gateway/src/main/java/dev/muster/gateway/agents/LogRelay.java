package dev.muster.gateway.agents;

import dev.muster.api.v1.LogLine;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.protocol.v1.CancelLogs;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.LogChunk;
import dev.muster.protocol.v1.LogsRequest;
import dev.muster.protocol.v1.SendLogsResponse;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.server.GrpcServerRequest;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Requests a task's logs from its agent, and relays them no faster than the client reads.
 */
public final class LogRelay {
  private final Vertx vertx;
  private final Function<String, Optional<AgentSession>> sessions;
  private final Duration patience;
  private final Map<String, Relay> relays = new HashMap<>();

  private record Relay(
      AgentSession session,
      Consumer<LogLine> lines,
      ResponseStream<?> outlet,
      long firstChunkTimer,
      AtomicBoolean nothingKept,
      Promise<Void> ended) {}

  LogRelay(Vertx vertx, Function<String, Optional<AgentSession>> sessions, Duration patience) {
    this.vertx = vertx;
    this.sessions = sessions;
    this.patience = patience;
  }

  /**
   * Succeeds at the end of the logs, and fails with the reason if they are cut short. The result is false if the node had no log of the task when it was asked.
   *
   * @param outlet the client's stream, used only for backpressure
   * @param cancelled receives the action that cancels the relay
   */
  public Future<Boolean> relay(
      String nodeId,
      LogsRequest.Builder request,
      Consumer<LogLine> lines,
      ResponseStream<?> outlet,
      Consumer<Runnable> cancelled) {
    Optional<AgentSession> found = sessions.apply(nodeId);
    if (found.isEmpty()) return Future.failedFuture("its agent is not connected");
    AgentSession session = found.get();
    String id = UUID.randomUUID().toString();
    Promise<Void> ended = Promise.promise();
    long timer =
        vertx.setTimer(patience.toMillis(), fired -> ended.tryFail("its agent does not answer"));
    var nothingKept = new AtomicBoolean();
    relays.put(id, new Relay(session, lines, outlet, timer, nothingKept, ended));
    session.guard(ended);
    cancelled.accept(ended::tryComplete);
    session.send(GatewayMessage.newBuilder().setLogsRequest(request.setId(id)));
    return ended
        .future()
        .andThen(
            done -> {
              relays.remove(id);
              vertx.cancelTimer(timer);
              session.send(
                  GatewayMessage.newBuilder().setCancelLogs(CancelLogs.newBuilder().setId(id)));
            })
        .map(done -> !nothingKept.get());
  }

  void receive(String nodeId, GrpcServerRequest<LogChunk, SendLogsResponse> call) {
    var served = new AtomicReference<@Nullable Relay>();
    Consumer<String> cut =
        why -> Optional.ofNullable(served.get()).ifPresent(relay -> relay.ended().tryFail(why));
    call.exceptionHandler(cause -> cut.accept("its agent has disconnected"));
    call.errorHandler(error -> cut.accept("its agent could not read them"));
    call.endHandler(
        end -> {
          Optional.ofNullable(served.get()).ifPresent(relay -> relay.ended().tryComplete());
          call.response().end(SendLogsResponse.getDefaultInstance());
        });
    call.handler(
        chunk -> {
          Relay relay = relays.get(chunk.getRequestId());
          if (relay == null || !relay.session().nodeId().equals(nodeId)) return;
          served.set(relay);
          vertx.cancelTimer(relay.firstChunkTimer());
          if (chunk.getNothingKept()) relay.nothingKept().set(true);
          chunk.getLinesList().forEach(relay.lines());
          Future<Void> drained = relay.outlet().drained();
          if (drained.isComplete()) return;
          call.pause();
          drained.onComplete(done -> call.resume());
        });
  }
}
