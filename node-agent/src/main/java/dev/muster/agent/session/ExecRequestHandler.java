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

/**
 * Serves the gateway's exec requests, each on a separate gRPC call.
 */
final class ExecRequestHandler {
  private final GatewayConnector link;
  private final ContainerEngine engine;
  private final Function<String, Optional<TaskLogSource>> tasks;
  private final Map<String, Promise<Void>> open = new HashMap<>();

  ExecRequestHandler(
      GatewayConnector link,
      ContainerEngine engine,
      Function<String, Optional<TaskLogSource>> tasks) {
    this.link = link;
    this.engine = engine;
    this.tasks = tasks;
  }

  void open(String id) {
    Promise<Void> over = Promise.promise();
    if (open.putIfAbsent(id, over) != null) return;
    GatewayConnector.Call<ExecOutput, ExecInput> call = link.call(AgentGatewayGrpcClient.ServeExec);
    call.request()
        .compose(
            out -> {
              out.exceptionHandler(over::tryFail);
              out.write(ExecOutput.newBuilder().setId(id).build());
              return out.response()
                  .compose(in -> serve(new PullStreamReader<>(in), out, over.future()));
            })
        .onComplete(ended -> over.tryComplete());
    over.future()
        .onComplete(
            done -> {
              open.remove(id);
              call.hangUp().run();
            });
  }

  void close(String id) {
    Promise<Void> over = open.get(id);
    if (over != null) over.tryComplete();
  }

  void closeAll() {
    List.copyOf(open.keySet()).forEach(this::close);
  }

  /**
   * Runs until the gateway ends its side, since hanging up first could lose the last output.
   */
  private Future<Void> serve(
      PullStreamReader<ExecInput> in, WriteStream<ExecOutput> out, Future<Void> over) {
    return in.next()
        .compose(
            first -> {
              ExecStart start = first.orElseThrow().getStart();
              Optional<ObservedContainer> container =
                  tasks
                      .apply(start.getTarget())
                      .flatMap(TaskLogSource::startedContainer)
                      .filter(ObservedContainer::runs);
              if (container.isEmpty()) {
                out.write(
                    ExecOutput.newBuilder().setRefusal("its container is not running").build());
                return in.forEach(unwanted -> Future.succeededFuture());
              }
              ExecSession execution =
                  engine.exec(container.get().id(), start, output -> out.write(wrap(output)));
              over.onComplete(done -> execution.close());
              execution.exitCode().onComplete(outcome -> out.write(lastWord(outcome)));
              // Older engines accept a terminal size only after the command has started.
              Future<Void> sized =
                  start.hasSize()
                      ? execution.take(ExecInput.newBuilder().setResize(start.getSize()).build())
                      : Future.succeededFuture();
              return sized.compose(done -> in.forEach(execution::take));
            });
  }

  private static ExecOutput lastWord(AsyncResult<Integer> outcome) {
    if (outcome.succeeded())
      return wrap(ExecResponse.newBuilder().setExitCode(outcome.result()).build());
    EngineError refusal = EngineException.refusal(outcome.cause());
    boolean neverRan =
        outcome.cause() instanceof EngineException && refusal.kind() == EngineError.Kind.REFUSED;
    ExecOutput.Builder word = ExecOutput.newBuilder();
    return (neverRan ? word.setRefusal(refusal.message()) : word.setLoss(refusal.message()))
        .build();
  }

  private static ExecOutput wrap(ExecResponse response) {
    return ExecOutput.newBuilder().setResponse(response).build();
  }
}
