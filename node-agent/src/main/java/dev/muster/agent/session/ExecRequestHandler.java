package dev.muster.agent.session;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.tasks.NodeWorkloadManager;
import dev.muster.agent.tasks.TaskRunner;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.ExecOutput;
import dev.muster.streams.OnDemandStreamReader;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.streams.WriteStream;
import java.util.Optional;

/**
 * Serves one exec request: runs the command or copies files in a task's container, or attaches to
 * the task's own process, and relays its streams.
 */
final class ExecRequestHandler {
  private final NodeWorkloadManager workload;
  private final WriteStream<ExecOutput> out;
  private final Future<Void> finished;

  private ExecRequestHandler(
      NodeWorkloadManager workload, WriteStream<ExecOutput> out, Future<Void> finished) {
    this.workload = workload;
    this.out = out;
    this.finished = finished;
  }

  static void serve(NodeWorkloadManager workload, GatewayRequestedStreams calls, String id) {
    calls.open(
        id,
        AgentGatewayGrpcClient.ServeExec,
        (out, finished) -> {
          out.write(ExecOutput.newBuilder().setId(id).build());
          var handler = new ExecRequestHandler(workload, out, finished.future());
          return out.response()
              .map(in -> new OnDemandStreamReader<>(in))
              .compose(handler::readStart);
        });
  }

  private Future<Void> readStart(OnDemandStreamReader<ExecInput> in) {
    return in.next()
        .map(first -> first.orElseThrow())
        .compose(
            first ->
                switch (first.getBodyCase()) {
                  case ATTACH -> attach(first.getAttach(), in);
                  case COPY -> run(first.getCopy(), in);
                  default -> run(first.getStart(), in);
                });
  }

  /** Runs until the gateway ends its side, since hanging up first could lose the last output. */
  private Future<Void> run(ExecStart start, OnDemandStreamReader<ExecInput> in) {
    Optional<ObservedContainer> container =
        workload.task(start.getTarget()).flatMap(TaskRunner::startedContainer);
    if (container.isEmpty() || !container.get().isRunning())
      return refuse("its container is not running", in);
    String id = container.get().id();
    ExecSession session =
        start.hasCopy()
            ? workload
                .engine()
                .copy(id, start.getCopy(), output -> sendUnlessStopping(start, output))
            : workload.engine().exec(id, start, this::send);
    return relay(session, start, in);
  }

  private Future<Void> attach(ExecStart start, OnDemandStreamReader<ExecInput> in) {
    Optional<TaskRunner> task = workload.task(start.getTarget());
    String containerId = task.flatMap(TaskRunner::containerAwaitingClient).orElse("");
    if (containerId.isEmpty()) return refuse("its container does not wait for a client", in);
    return workload
        .engine()
        .attach(containerId, start, this::send)
        .compose(
            streams -> {
              var session = new AttachedSession(task.orElseThrow(), streams);
              // A client that has left meanwhile must not have its command started.
              if (!finished.isComplete()) task.orElseThrow().onAttached(containerId);
              return relay(session, start, in);
            },
            cause -> refuse(EngineException.toEngineError(cause).message(), in));
  }

  private Future<Void> refuse(String reason, OnDemandStreamReader<ExecInput> in) {
    out.write(ExecOutput.newBuilder().setRefusal(reason).build());
    return in.forEach(unwanted -> Future.succeededFuture());
  }

  /** The engine cannot stop a container while it sends its files, so the copy gives way. */
  private Future<Void> sendUnlessStopping(ExecStart start, ExecResponse output) {
    return output.hasStdout()
            && workload.task(start.getTarget()).filter(TaskRunner::isToldToStop).isPresent()
        ? Future.failedFuture("the task is being stopped")
        : send(output);
  }

  private Future<Void> send(ExecResponse output) {
    return out.write(wrap(output));
  }

  private Future<Void> relay(
      ExecSession session, ExecStart start, OnDemandStreamReader<ExecInput> in) {
    finished.onComplete(done -> session.close());
    session.exitCode().onComplete(outcome -> out.write(finalMessage(outcome)));
    if (!start.hasSize()) return in.forEach(session::sendInput);
    // Older engines accept a terminal size only after the command has started.
    ExecInput resize = ExecInput.newBuilder().setResize(start.getSize()).build();
    return session.sendInput(resize).compose(done -> in.forEach(session::sendInput));
  }

  private static ExecOutput finalMessage(AsyncResult<Integer> outcome) {
    if (outcome.succeeded())
      return wrap(ExecResponse.newBuilder().setExitCode(outcome.result()).build());
    EngineError error = EngineException.toEngineError(outcome.cause());
    boolean neverRan =
        outcome.cause() instanceof EngineException && error.kind() == EngineError.Kind.REFUSED;
    ExecOutput.Builder message = ExecOutput.newBuilder();
    return (neverRan ? message.setRefusal(error.message()) : message.setLoss(error.message()))
        .build();
  }

  private static ExecOutput wrap(ExecResponse response) {
    return ExecOutput.newBuilder().setResponse(response).build();
  }
}
