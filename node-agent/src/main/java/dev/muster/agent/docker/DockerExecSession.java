package dev.muster.agent.docker;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.ExecResponse;
import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/** Adapts the blocking {@link DockerExecClient} to the event loop. */
final class DockerExecSession implements ExecSession {
  private final BlockingCallExecutor executor;
  private final DockerExecClient command;
  private final Future<Void> launched;
  private final Future<Integer> exitCode;
  private final Promise<Void> closed = Promise.promise();

  DockerExecSession(
      Context context,
      BlockingCallExecutor executor,
      BlockingCallExecutor.Lane launches,
      DockerExecClient command,
      Function<ExecResponse, Future<Void>> sink) {
    this.executor = executor;
    this.command = command;
    launched = launches.run("start the command", command::launch);
    exitCode = launched.compose(done -> streamOutput(context, sink));
  }

  @Override
  public Future<Integer> exitCode() {
    return exitCode;
  }

  @Override
  public Future<Void> sendInput(ExecInput input) {
    return launched
        .compose(done -> executor.stream(() -> command.send(input)).ended())
        .otherwiseEmpty();
  }

  @Override
  public void close() {
    command.close();
    closed.tryComplete();
  }

  private Future<Integer> streamOutput(Context context, Function<ExecResponse, Future<Void>> sink) {
    var code = new AtomicInteger();
    DockerExecClient.Sink blockingSink =
        output -> {
          Promise<Void> taken = Promise.promise();
          context.runOnContext(turn -> sink.apply(output).onComplete(taken));
          taken.future().toCompletionStage().toCompletableFuture().get();
        };
    ContainerEngine.EngineStream stream =
        executor.stream(() -> code.set(command.streamOutput(blockingSink)));
    closed.future().onComplete(done -> stream.cancel().run());
    return stream
        .ended()
        .compose(
            done ->
                closed.future().isComplete()
                    ? Future.failedFuture(
                        new EngineException(EngineError.Kind.NO_ANSWER, "the agent let go of it"))
                    : Future.succeededFuture(code.get()));
  }
}
