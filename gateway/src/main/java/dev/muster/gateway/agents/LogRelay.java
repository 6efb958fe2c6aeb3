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

/** Requests a task's logs from its agent, and relays them no faster than the client reads. */
public final class LogRelay {
  private final Vertx vertx;
  private final Function<String, Optional<AgentSession>> sessions;
  private final Duration timeout;
  private final Map<String, ActiveRelay> relays = new HashMap<>();

  private record ActiveRelay(
      AgentSession session,
      Consumer<LogLine> lines,
      ResponseStream<?> response,
      long firstChunkTimer,
      AtomicBoolean nothingKept,
      Promise<Void> ended) {}

  LogRelay(Vertx vertx, Function<String, Optional<AgentSession>> sessions, Duration timeout) {
    this.vertx = vertx;
    this.sessions = sessions;
    this.timeout = timeout;
  }

  /**
   * Succeeds at the end of the logs, and fails with the reason if they are cut short. The result is
   * false if the node had no log of the task when it was asked.
   *
   * @param response the client's stream, used only for backpressure
   * @param cancelRegistrar receives the action that cancels the relay
   */
  public Future<Boolean> relay(
      String nodeId,
      LogsRequest.Builder request,
      Consumer<LogLine> lines,
      ResponseStream<?> response,
      Consumer<Runnable> cancelRegistrar) {
    Optional<AgentSession> found = sessions.apply(nodeId);
    if (found.isEmpty()) return Future.failedFuture("its agent is not connected");
    AgentSession session = found.get();
    String id = UUID.randomUUID().toString();
    Promise<Void> ended = Promise.promise();
    long timer =
        vertx.setTimer(timeout.toMillis(), fired -> ended.tryFail("its agent does not answer"));
    var nothingKept = new AtomicBoolean();
    relays.put(id, new ActiveRelay(session, lines, response, timer, nothingKept, ended));
    session.trackRequest(ended);
    cancelRegistrar.accept(ended::tryComplete);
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
    var current = new AtomicReference<@Nullable ActiveRelay>();
    Consumer<String> abort =
        why -> Optional.ofNullable(current.get()).ifPresent(relay -> relay.ended().tryFail(why));
    call.exceptionHandler(cause -> abort.accept("its agent has disconnected"));
    call.errorHandler(error -> abort.accept("its agent could not read them"));
    call.endHandler(
        end -> {
          Optional.ofNullable(current.get()).ifPresent(relay -> relay.ended().tryComplete());
          call.response().end(SendLogsResponse.getDefaultInstance());
        });
    call.handler(
        chunk -> {
          ActiveRelay relay = relays.get(chunk.getRequestId());
          if (relay == null || !relay.session().nodeId().equals(nodeId)) return;
          current.set(relay);
          vertx.cancelTimer(relay.firstChunkTimer());
          if (chunk.getNothingKept()) relay.nothingKept().set(true);
          chunk.getLinesList().forEach(relay.lines());
          Future<Void> drained = relay.response().drained();
          if (drained.isComplete()) return;
          call.pause();
          drained.onComplete(done -> call.resume());
        });
  }
}
