package dev.muster.gateway.agents;

import dev.muster.api.v1.ExecPlace;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.CloseExec;
import dev.muster.protocol.v1.EndOfInput;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.ExecOutput;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.OpenExec;
import dev.muster.streams.PullStreamReader;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.streams.WriteStream;
import io.vertx.grpc.server.GrpcServerRequest;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/**
 * Relays an exec between a client and the stream that the task's agent opens for it, with backpressure in both directions.
 */
public final class ExecRelay {
  private final Vertx vertx;
  private final Function<String, Optional<AgentSession>> sessions;
  private final Duration patience;
  private final Map<String, Relay> awaited = new HashMap<>();

  ExecRelay(Vertx vertx, Function<String, Optional<AgentSession>> sessions, Duration patience) {
    this.vertx = vertx;
    this.sessions = sessions;
    this.patience = patience;
  }

  public boolean reaches(String nodeId) {
    return sessions.apply(nodeId).isPresent();
  }

  /**
   * Succeeds once the exit code is sent or the client disconnects. Fails with an ApiException.
   */
  public Future<Void> relay(
      TaskView task,
      String nodeName,
      ExecStart start,
      PullStreamReader<ExecRequest> inlet,
      ResponseStream<ExecResponse> outlet) {
    var relay = new Relay(task, nodeName, start, inlet, outlet);
    sessions
        .apply(task.nodeId())
        .ifPresentOrElse(relay::open, () -> relay.ended.fail("its agent is not connected"));
    return relay.ended.future().recover(cause -> Future.failedFuture(relay.explain(cause)));
  }

  void receive(String nodeId, GrpcServerRequest<ExecOutput, ExecInput> call) {
    var outputs = new PullStreamReader<>(call);
    outputs
        .next()
        .onSuccess(
            first -> {
              String id = first.map(ExecOutput::getId).orElse("");
              Relay relay = awaited.get(id);
              if (relay == null || !relay.task.nodeId().equals(nodeId)) {
                AgentCallGuard.refuse(call, ApiException.notFound("no client waits for this call"));
                return;
              }
              awaited.remove(id);
              relay.join(outputs, call.response());
            });
  }

  private final class Relay {
    private final TaskView task;
    private final String nodeName;
    private final ExecStart start;
    private final PullStreamReader<ExecRequest> inlet;
    private final ResponseStream<ExecResponse> outlet;
    private final Promise<Void> ended = Promise.promise();
    private boolean joined;

    Relay(
        TaskView task,
        String nodeName,
        ExecStart start,
        PullStreamReader<ExecRequest> inlet,
        ResponseStream<ExecResponse> outlet) {
      this.task = task;
      this.nodeName = nodeName;
      this.start = start;
      this.inlet = inlet;
      this.outlet = outlet;
    }

    void open(AgentSession session) {
      String id = UUID.randomUUID().toString();
      awaited.put(id, this);
      session.guard(ended);
      session.send(GatewayMessage.newBuilder().setOpenExec(OpenExec.newBuilder().setId(id)));
      long timer =
          vertx.setTimer(
              patience.toMillis(),
              fired -> {
                if (!joined) ended.tryFail("its agent does not answer");
              });
      outlet.closed().onComplete(left -> ended.tryComplete());
      ended
          .future()
          .onComplete(
              done -> {
                awaited.remove(id);
                vertx.cancelTimer(timer);
                session.send(
                    GatewayMessage.newBuilder().setCloseExec(CloseExec.newBuilder().setId(id)));
              });
    }

    void join(PullStreamReader<ExecOutput> outputs, WriteStream<ExecInput> agent) {
      joined = true;
      outlet.send(
          ExecResponse.newBuilder()
              .setPlace(ExecPlace.newBuilder().setTask(task.name()).setNode(nodeName))
              .build());
      agent
          .write(ExecInput.newBuilder().setStart(start.toBuilder().setTarget(task.id())).build())
          .compose(sent -> inlet.forEach(request -> agent.write(input(request))))
          .compose(
              all ->
                  agent.write(
                      ExecInput.newBuilder().setEnd(EndOfInput.getDefaultInstance()).build()))
          .onFailure(ended::tryFail);
      outputs.forEach(this::pass).onComplete(done -> ended.tryFail("its agent has disconnected"));
    }

    private ExecInput input(ExecRequest request) {
      if (request.hasStdin() && start.getStdin())
        return ExecInput.newBuilder().setStdin(request.getStdin()).build();
      if (request.hasResize() && start.getTty())
        return ExecInput.newBuilder().setResize(request.getResize()).build();
      throw ApiException.invalid(
          "a start may be followed only by stdin, if it set stdin, and by resize, if it set tty");
    }

    private Future<?> pass(ExecOutput output) {
      if (output.hasRefusal()) ended.tryFail(notRun(output.getRefusal()));
      if (output.hasLoss()) ended.tryFail(output.getLoss());
      if (output.hasResponse()) outlet.send(output.getResponse());
      if (output.getResponse().hasExitCode()) ended.tryComplete();
      return outlet.drained();
    }

    ApiException explain(Throwable cause) {
      if (cause instanceof ApiException refusal) return refusal;
      if (!joined) return notRun(String.valueOf(cause.getMessage()));
      return new ApiException(
          ErrorCode.UNKNOWN,
          "lost touch with the command in %s on %s, which may still be running: %s"
              .formatted(task.name(), nodeName, cause.getMessage()));
    }

    private ApiException notRun(String reason) {
      return ApiException.refused(
          "cannot run the command in %s on %s: %s".formatted(task.name(), nodeName, reason));
    }
  }
}
