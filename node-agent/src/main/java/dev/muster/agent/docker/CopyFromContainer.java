package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.noAnswer;
import static dev.muster.agent.engine.EngineException.refused;
import static dev.muster.api.v1.FileType.FILE_TYPE_FOLDER;
import static dev.muster.api.v1.FileType.FILE_TYPE_UNSPECIFIED;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
import dev.muster.agent.engine.ExecSession;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.FileCopy;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** Streams an archive of a container's path, at the sink's pace. */
final class CopyFromContainer implements ExecSession {
  private static final int CHUNK_BYTES = 32 << 10;
  // The engine locks the container while it sends an archive, which would hold up a stop for ever.
  private static final Duration STALL_TIMEOUT = Duration.ofMinutes(1);

  private record Source(ContainerFiles.Found found, List<ContainerPath> leftOut) {}

  private final Context context;
  private final Function<ExecResponse, Future<Void>> sink;
  private final Promise<Void> closed = Promise.promise();
  private final Future<Integer> exitCode;

  CopyFromContainer(
      Context context,
      BlockingCallExecutor executor,
      ContainerFiles files,
      FileCopy copy,
      Function<ExecResponse, Future<Void>> sink) {
    this.context = context;
    this.sink = sink;
    boolean contents = copy.getPath().endsWith("/.");
    exitCode =
        executor
            .call(BlockingCallExecutor.READ_DEADLINE, docker -> source(files, copy))
            .compose(
                source -> {
                  announce(source);
                  String asked = source.found().path() + (contents ? "/." : "");
                  EngineStream stream = executor.stream(files.archiveRequest(asked), this::relay);
                  closed.future().onComplete(done -> stream.cancel().run());
                  return stream.ended();
                })
            .map(
                ended -> {
                  if (closed.future().isComplete()) throw noAnswer("the agent let go of it");
                  return 0;
                });
  }

  @Override
  public Future<Integer> exitCode() {
    return exitCode;
  }

  @Override
  public Future<Void> sendInput(ExecInput input) {
    return Future.succeededFuture();
  }

  @Override
  public void close() {
    closed.tryComplete();
  }

  private static Source source(ContainerFiles files, FileCopy copy) {
    ContainerMounts mounts = files.mounts();
    ContainerFiles.Found found = files.find(copy.getPath(), copy.getFollowLink(), mounts);
    if (found.type() == FILE_TYPE_UNSPECIFIED) throw refused(found.path() + " does not exist");
    if (found.type() != FILE_TYPE_FOLDER && ContainerFiles.namesFolder(copy.getPath()))
      throw refused(found.path() + " is not a folder");
    return new Source(found, mounts.inMemoryBelow(found.path()));
  }

  private void announce(Source source) {
    var unused = sink.apply(source.found().toResponse());
    for (ContainerPath mount : source.leftOut()) {
      String warning = "the files in " + mount + " are in memory, and are left out";
      unused =
          sink.apply(ExecResponse.newBuilder().setStderr(ByteString.copyFromUtf8(warning)).build());
    }
  }

  /** An engine that fails midway just ends the archive, so its end is checked on the way. */
  private void relay(InputStream body) throws IOException {
    InputStream passedOn =
        new InputStream() {
          @Override
          public int read() throws IOException {
            var one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
          }

          @Override
          public int read(byte[] into, int offset, int length) throws IOException {
            int count = body.readNBytes(into, offset, Math.min(length, CHUNK_BYTES));
            if (count == 0) return -1;
            send(ByteString.copyFrom(into, offset, count));
            return count;
          }
        };
    try {
      TarValidator.read(new BufferedInputStream(passedOn, CHUNK_BYTES), entry -> {});
    } catch (IOException e) {
      throw noAnswer(String.valueOf(e.getMessage()));
    }
  }

  private void send(ByteString bytes) throws IOException {
    Promise<Void> taken = Promise.promise();
    var output = ExecResponse.newBuilder().setStdout(bytes).build();
    context.runOnContext(turn -> sink.apply(output).onComplete(taken));
    try {
      taken
          .future()
          .toCompletionStage()
          .toCompletableFuture()
          .get(STALL_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      throw new IOException("nothing was read for " + ProtoTimes.describe(STALL_TIMEOUT), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("the agent let go of it", e);
    } catch (ExecutionException e) {
      throw new IOException(Throwables.getRootCause(e).getMessage(), e);
    }
  }
}
