package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.noAnswer;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.muster.agent.docker.MultiplexedStreamReader.Frame;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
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
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The input and output of one process in a container, over a connection that the engine has
 * upgraded. Docker's exec and attach calls both end in such a connection.
 */
final class ProcessStreams {
  /** Finds out how the process ended. It may block. */
  interface Outcome<T> {
    T get() throws InterruptedException;
  }

  private static final int CHUNK_BYTES = 32 << 10;
  private static final byte CONTROL_D = 4;

  private final Context context;
  private final EngineConnection docker;
  private final BlockingCallExecutor executor;
  private final ExecStart start;
  private final Function<ExecResponse, Future<Void>> sink;
  private final Promise<Void> closed = Promise.promise();
  private volatile String path = "";
  private volatile @Nullable RawEngineSocket socket;

  ProcessStreams(
      Context context,
      EngineConnection docker,
      BlockingCallExecutor executor,
      ExecStart start,
      Function<ExecResponse, Future<Void>> sink) {
    this.context = context;
    this.docker = docker;
    this.executor = executor;
    this.start = start;
    this.sink = sink;
  }

  /** Posts the action to the exec or container at this path. Blocks. */
  void open(String ownerPath, String action, String json) throws IOException {
    path = ownerPath;
    docker.upgrade(
        path + action,
        json,
        opened -> {
          socket = opened;
          if (closed.future().isComplete()) closeSocket();
        });
  }

  /**
   * Passes all output to the sink, at its pace, if the streams were opened. Both functions run off
   * the event loop.
   *
   * @param check sees the first output before the sink does, and may throw
   * @param result is asked after the last output
   */
  <T> Future<T> read(Consumer<Optional<Frame>> check, Outcome<T> result) {
    var value = new AtomicReference<T>();
    EngineStream output =
        executor.stream(
            () -> {
              if (socket != null) copyOutput(check);
              value.set(result.get());
            });
    closed.future().onComplete(turn -> output.cancel().run());
    return output
        .ended()
        .map(
            ended -> {
              if (closed.future().isComplete()) throw noAnswer("the agent let go of it");
              return requireNonNull(value.get());
            });
  }

  /** Completes when more may be sent. Input that the process no longer reads is dropped. */
  Future<Void> send(ExecInput input) {
    return executor.stream(() -> write(input)).ended().otherwiseEmpty();
  }

  void close() {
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

  private void copyOutput(Consumer<Optional<Frame>> check)
      throws IOException, InterruptedException, ExecutionException {
    var in = new BufferedInputStream(requireNonNull(socket).in(), CHUNK_BYTES);
    var frames = new MultiplexedStreamReader(in);
    Optional<Frame> frame = next(in, frames);
    check.accept(frame);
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
}
