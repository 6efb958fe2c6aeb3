package dev.muster.agent.session;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.tasks.TaskLogSource;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.ExecOutput;
import dev.muster.streams.PullStreamReader;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.streams.WriteStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Serves the gateway's exec requests, each on a separate gRPC call. */
final class ExecRequestHandler {
  private final GatewayConnector connector;
  private final ContainerEngine engine;
  private final Function<String, Optional<TaskLogSource>> tasks;
  private final Map<String, Promise<Void>> open = new HashMap<>();

  ExecRequestHandler(
      GatewayConnector connector,
      ContainerEngine engine,
      Function<String, Optional<TaskLogSource>> tasks) {
    this.connector = connector;
    this.engine = engine;
    this.tasks = tasks;
  }

  void open(String id) {
    Promise<Void> finished = Promise.promise();
    if (open.putIfAbsent(id, finished) != null) return;
    GatewayConnector.Call<ExecOutput, ExecInput> call =
        connector.call(AgentGatewayGrpcClient.ServeExec);
    call.request()
        .compose(
            out -> {
              out.exceptionHandler(finished::tryFail);
              out.write(ExecOutput.newBuilder().setId(id).build());
              return out.response()
                  .compose(in -> serve(new PullStreamReader<>(in), out, finished.future()));
            })
        .onComplete(ended -> finished.tryComplete());
    finished
        .future()
        .onComplete(
            done -> {
              open.remove(id);
              call.hangUp().run();
            });
  }

  void close(String id) {
    Promise<Void> finished = open.get(id);
    if (finished != null) finished.tryComplete();
  }

  void closeAll() {
    List.copyOf(open.keySet()).forEach(this::close);
  }

  /** Runs until the gateway ends its side, since hanging up first could lose the last output. */
  private Future<Void> serve(
      PullStreamReader<ExecInput> in, WriteStream<ExecOutput> out, Future<Void> finished) {
    return in.next()
        .compose(
            first -> {
              ExecStart start = first.orElseThrow().getStart();
              Optional<ObservedContainer> container =
                  tasks
                      .apply(start.getTarget())
                      .flatMap(TaskLogSource::startedContainer)
                      .filter(ObservedContainer::isRunning);
              if (container.isEmpty()) {
                out.write(
                    ExecOutput.newBuilder().setRefusal("its container is not running").build());
                return in.forEach(unwanted -> Future.succeededFuture());
              }
              ExecSession session =
                  engine.exec(container.get().id(), start, output -> out.write(wrap(output)));
              finished.onComplete(done -> session.close());
              session.exitCode().onComplete(outcome -> out.write(finalMessage(outcome)));
              // Older engines accept a terminal size only after the command has started.
              Future<Void> sized =
                  start.hasSize()
                      ? session.sendInput(ExecInput.newBuilder().setResize(start.getSize()).build())
                      : Future.succeededFuture();
              return sized.compose(done -> in.forEach(session::sendInput));
            });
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
