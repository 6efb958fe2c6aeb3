package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.noAnswer;
import static dev.muster.agent.engine.EngineException.refused;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.muster.agent.docker.MultiplexedStreamReader.Frame;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonObject;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs one command through Docker's exec API, with the blocking steps off the event loop. */
final class DockerExecSession implements ExecSession {
  private static final int CHUNK_BYTES = 32 << 10;
  private static final byte CONTROL_D = 4;
  private static final Duration EXIT_POLL_INTERVAL = Duration.ofMillis(50);

  private final Context context;
  private final EngineConnection docker;
  private final BlockingCallExecutor executor;
  private final ExecStart start;
  private final Future<Void> launched;
  private final Future<Integer> exitCode;
  private final Promise<Void> closed = Promise.promise();
  private volatile String path = "";
  private volatile @Nullable RawEngineSocket socket;

  DockerExecSession(
      Context context,
      EngineConnection docker,
      BlockingCallExecutor executor,
      BlockingCallExecutor.Lane launches,
      String containerId,
      ExecStart start,
      Function<ExecResponse, Future<Void>> sink) {
    this.context = context;
    this.docker = docker;
    this.executor = executor;
    this.start = start;
    launched = launches.run("start the command", () -> launch(containerId));
    exitCode =
        launched.compose(
            done -> {
              var code = new AtomicInteger();
              EngineStream output = executor.stream(() -> code.set(readOutput(sink)));
              closed.future().onComplete(turn -> output.cancel().run());
              return output
                  .ended()
                  .map(
                      ended -> {
                        if (closed.future().isComplete()) throw noAnswer("the agent let go of it");
                        return code.get();
                      });
            });
  }

  @Override
  public Future<Integer> exitCode() {
    return exitCode;
  }

  @Override
  public Future<Void> sendInput(ExecInput input) {
    return launched.compose(done -> executor.stream(() -> write(input)).ended()).otherwiseEmpty();
  }

  @Override
  public void close() {
    closed.tryComplete();
    closeSocket();
  }

  private void closeSocket() {
    RawEngineSocket open = socket;
    try {
      if (open != null) open.close();
    } catch (IOException ignored) {
      // The socket is no longer needed.
    }
  }

  private void launch(String containerId) throws IOException {
    String created = docker.post("/containers/" + containerId + "/exec", settings());
    path = "/exec/" + new JsonObject(created).getString("Id");
    docker.upgrade(
        path + "/start",
        JsonObject.of("Tty", start.getTty()),
        opened -> {
          socket = opened;
          if (closed.future().isComplete()) closeSocket();
        });
  }

  /** Passes all output to the sink, at its pace, and returns the exit code. */
  private int readOutput(Function<ExecResponse, Future<Void>> sink)
      throws IOException, InterruptedException, ExecutionException {
    var in = new BufferedInputStream(requireNonNull(socket).in(), CHUNK_BYTES);
    var frames = new MultiplexedStreamReader(in);
    Optional<Frame> frame = next(in, frames);
    // If the command could not start, the engine sends the reason as the command's output.
    JsonObject state = state();
    if (!state.getBoolean("Running") && state.getLong("Pid", 0L) == 0)
      throw refused(
          frame.map(it -> it.bytes().toStringUtf8().strip()).orElse("the engine gave no reason"));
    for (; frame.isPresent(); frame = next(in, frames)) {
      var output = ExecResponse.newBuilder();
      if (frame.get().stream() == MultiplexedStreamReader.STDERR)
        output.setStderr(frame.get().bytes());
      else output.setStdout(frame.get().bytes());
      Promise<Void> taken = Promise.promise();
      context.runOnContext(turn -> sink.apply(output.build()).onComplete(taken));
      taken.future().toCompletionStage().toCompletableFuture().get();
    }
    if (frames.wasCut()) throw new EOFException("it hung up");
    for (state = state(); state.getBoolean("Running"); state = state())
      Thread.sleep(EXIT_POLL_INTERVAL.toMillis());
    return state.getInteger("ExitCode");
  }

  /** With a terminal the output has no frames, and all of it is standard output. */
  private Optional<Frame> next(InputStream in, MultiplexedStreamReader frames) throws IOException {
    if (!start.getTty()) return frames.next();
    var chunk = new byte[CHUNK_BYTES];
    int length = in.read(chunk);
    if (length < 0) return Optional.empty();
    return Optional.of(
        new Frame(MultiplexedStreamReader.STDOUT, ByteString.copyFrom(chunk, 0, length), false));
  }

  private void write(ExecInput input) throws IOException {
    RawEngineSocket open = requireNonNull(socket);
    if (input.hasStdin()) open.write(input.getStdin().toByteArray());
    if (input.hasResize()) {
      var size = input.getResize();
      docker.post(
          path + "/resize?h=" + size.getRows() + "&w=" + size.getColumns(), JsonObject.of());
    }
    if (input.hasEnd() && start.getStdin()) {
      // With a terminal, closing the input makes the engine cut off the output, so send Ctrl-D.
      if (start.getTty()) open.write(new byte[] {CONTROL_D});
      else open.endOutput();
    }
  }

  private JsonObject settings() {
    JsonObject settings =
        JsonObject.of(
            "Cmd", start.getCommandList(),
            "Env",
                start.getEnvironmentMap().entrySet().stream()
                    .map(it -> it.getKey() + "=" + it.getValue())
                    .toList(),
            "User", start.getUser(),
            "WorkingDir", start.getWorkingDir(),
            "Tty", start.getTty(),
            "AttachStdin", start.getStdin(),
            "AttachStdout", true,
            "AttachStderr", true);
    if (start.hasSize())
      settings.put("ConsoleSize", List.of(start.getSize().getRows(), start.getSize().getColumns()));
    return settings;
  }

  /** Any error is NO_ANSWER, since REFUSED would mean that the command never ran. */
  private JsonObject state() {
    try {
      return docker.get(path + "/json");
    } catch (EngineException error) {
      throw noAnswer(
          error.status() == HTTP_NOT_FOUND
              ? "the engine no longer knows the command"
              : error.getMessage());
    }
  }
}
