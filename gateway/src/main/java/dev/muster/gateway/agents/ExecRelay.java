package dev.muster.gateway.agents;

import dev.muster.api.v1.ExecPlace;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.CloseExec;
import dev.muster.protocol.v1.EndOfInput;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.ExecOutput;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.OpenExec;
import dev.muster.streams.OnDemandStreamReader;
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
 * Relays an exec or a copy between a client and the stream that the task's agent opens for it, with
 * backpressure in both directions.
 */
public final class ExecRelay {
  private final Vertx vertx;
  private final ClusterView view;
  private final Function<String, Optional<AgentSession>> sessions;
  private final Duration timeout;
  private final Map<String, ActiveExec> awaitingAgent = new HashMap<>();

  ExecRelay(
      Vertx vertx,
      ClusterView view,
      Function<String, Optional<AgentSession>> sessions,
      Duration timeout) {
    this.vertx = vertx;
    this.view = view;
    this.sessions = sessions;
    this.timeout = timeout;
  }

  /** Succeeds once the exit code is sent or the client disconnects. Fails with an ApiException. */
  public Future<Void> relay(
      TaskView task,
      ExecStart start,
      OnDemandStreamReader<ExecRequest> requests,
      ResponseStream<ExecResponse> response) {
    ExecStart.Builder inTask = start.toBuilder().setTarget(task.id());
    ExecInput.Builder first = ExecInput.newBuilder();
    if (start.hasCopy()) first.setCopy(inTask);
    else first.setStart(inTask);
    return relay(new ActiveExec(task, first.build(), requests, response));
  }

  /** Like {@link #relay}, with the task's own process, whose container waits to be started. */
  public Future<Void> attach(
      TaskView task,
      ExecStart start,
      OnDemandStreamReader<ExecRequest> requests,
      ResponseStream<ExecResponse> response) {
    var first = ExecInput.newBuilder().setAttach(start.toBuilder().setTarget(task.id()));
    return relay(new ActiveExec(task, first.build(), requests, response));
  }

  private Future<Void> relay(ActiveExec relay) {
    sessions
        .apply(relay.task.nodeId())
        .ifPresentOrElse(relay::open, () -> relay.ended.fail("its agent is not connected"));
    return relay.ended.future().recover(cause -> Future.failedFuture(relay.toApiException(cause)));
  }

  void receive(String nodeId, GrpcServerRequest<ExecOutput, ExecInput> call) {
    var outputs = new OnDemandStreamReader<>(call);
    outputs
        .next()
        .onSuccess(
            first -> {
              String id = first.map(ExecOutput::getId).orElse("");
              ActiveExec relay = awaitingAgent.get(id);
              if (relay == null || !relay.task.nodeId().equals(nodeId)) {
                AgentCallGuard.refuse(call, ApiException.notFound("no client waits for this call"));
                return;
              }
              awaitingAgent.remove(id);
              relay.attach(outputs, call.response());
            });
  }

  private final class ActiveExec {
    private final TaskView task;
    private final String nodeName;
    private final ExecInput first;
    private final ExecStart start;
    private final OnDemandStreamReader<ExecRequest> requests;
    private final ResponseStream<ExecResponse> response;
    private final Promise<Void> ended = Promise.promise();
    private boolean attached;

    ActiveExec(
        TaskView task,
        ExecInput first,
        OnDemandStreamReader<ExecRequest> requests,
        ResponseStream<ExecResponse> response) {
      this.task = task;
      this.nodeName = view.nodeName(task.nodeId());
      this.first = first;
      this.start =
          switch (first.getBodyCase()) {
            case ATTACH -> first.getAttach();
            case COPY -> first.getCopy();
            default -> first.getStart();
          };
      this.requests = requests;
      this.response = response;
    }

    void open(AgentSession session) {
      String id = UUID.randomUUID().toString();
      awaitingAgent.put(id, this);
      session.trackRequest(ended);
      session.send(GatewayMessage.newBuilder().setOpenExec(OpenExec.newBuilder().setId(id)));
      long timer = vertx.setTimer(timeout.toMillis(), fired -> failUnlessAttached());
      response.closed().onComplete(left -> ended.tryComplete());
      ended
          .future()
          .onComplete(
              done -> {
                awaitingAgent.remove(id);
                vertx.cancelTimer(timer);
                session.send(
                    GatewayMessage.newBuilder().setCloseExec(CloseExec.newBuilder().setId(id)));
              });
    }

    private void failUnlessAttached() {
      if (!attached) ended.tryFail("its agent does not answer");
    }

    void attach(OnDemandStreamReader<ExecOutput> outputs, WriteStream<ExecInput> agent) {
      attached = true;
      response.send(
          ExecResponse.newBuilder()
              .setPlace(ExecPlace.newBuilder().setTask(task.name()).setNode(nodeName))
              .build());
      ExecInput end = ExecInput.newBuilder().setEnd(EndOfInput.getDefaultInstance()).build();
      agent
          .write(first)
          .compose(sent -> requests.forEach(request -> agent.write(toInput(request))))
          .compose(all -> agent.write(end))
          .onFailure(ended::tryFail);
      outputs
          .forEach(this::forwardOutput)
          .onComplete(done -> ended.tryFail("its agent has disconnected"));
    }

    private ExecInput toInput(ExecRequest request) {
      if (request.hasStdin() && start.getStdin())
        return ExecInput.newBuilder().setStdin(request.getStdin()).build();
      if (request.hasResize() && start.getTty())
        return ExecInput.newBuilder().setResize(request.getResize()).build();
      throw ApiException.invalid(
          "a start may be followed only by stdin, if it set stdin, and by resize, if it set tty");
    }

    private Future<?> forwardOutput(ExecOutput output) {
      if (output.hasRefusal()) ended.tryFail(notStartedError(output.getRefusal()));
      if (output.hasLoss()) ended.tryFail(output.getLoss());
      if (output.hasResponse()) response.send(output.getResponse());
      if (output.getResponse().hasExitCode()) ended.tryComplete();
      return response.drained();
    }

    ApiException toApiException(Throwable cause) {
      if (cause instanceof ApiException refusal) return refusal;
      if (!attached) return notStartedError(String.valueOf(cause.getMessage()));
      String place = task.name() + " on " + nodeName;
      String loss =
          start.hasCopy()
              ? "the copy was cut off at " + place
              : "lost touch with the command in " + place + ", which may still be running";
      return new ApiException(ErrorCode.UNKNOWN, loss + ": " + cause.getMessage());
    }

    private ApiException notStartedError(String reason) {
      String direction = start.getCopy().getToTask() ? "to" : "from";
      String action = start.hasCopy() ? "copy " + direction : "run the command in";
      return ApiException.refused(
          "cannot %s %s on %s: %s".formatted(action, task.name(), nodeName, reason));
    }
  }
}
