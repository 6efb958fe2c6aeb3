package dev.muster.cli.copy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.muster.api.v1.CopyPath;
import dev.muster.api.v1.ExecPlace;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.FileCopy;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.StreamingRpcClient;
import dev.muster.rest.ApiRoute;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** One call of CopyFiles, with its archive as a blocking stream. */
final class CopyFilesClient implements AutoCloseable {
  private static final int CHUNK_BYTES = 32 << 10;

  private final CommandEnvironment environment;
  private final StreamingRpcClient<ExecRequest, ExecResponse> call;
  private ExecPlace place = ExecPlace.getDefaultInstance();
  private boolean done;

  CopyFilesClient(CommandEnvironment environment) {
    this.environment = environment;
    call =
        new StreamingRpcClient<>(
            environment, ApiRoute.COPY_FILES, MusterGrpcClient.CopyFiles, "the copy was cut off");
  }

  /** Returns what the task has at the path. */
  @CanIgnoreReturnValue
  CopyPath start(String target, FileCopy.Builder copy) {
    var start = ExecStart.newBuilder().setTarget(target).setCopy(copy);
    call.send(ExecRequest.newBuilder().setStart(start).build());
    ExecResponse response = receive();
    while (!response.hasCopyPath()) response = receive();
    return response.getCopyPath();
  }

  ExecPlace place() {
    return place;
  }

  /** The archive from the task. It ends only once the node has confirmed that it is whole. */
  InputStream download() {
    return new InputStream() {
      private InputStream chunk = InputStream.nullInputStream();

      @Override
      public int read() throws IOException {
        return nextChunk().read();
      }

      @Override
      public int read(byte[] into, int offset, int length) throws IOException {
        return nextChunk().read(into, offset, length);
      }

      private InputStream nextChunk() throws IOException {
        while (chunk.available() == 0 && !done) chunk = receive().getStdout().newInput();
        return chunk;
      }
    };
  }

  /** Takes the archive for the task. Flush it before {@link #finish}. */
  OutputStream upload() {
    var chunks =
        new OutputStream() {
          @Override
          public void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
          }

          @Override
          public void write(byte[] bytes, int offset, int length) {
            var chunk = ByteString.copyFrom(bytes, offset, length);
            if (!call.send(ExecRequest.newBuilder().setStdin(chunk).build())) awaitEnd();
          }
        };
    return new BufferedOutputStream(chunks, CHUNK_BYTES);
  }

  /** Returns once the copy has succeeded. */
  void finish() {
    call.endInput();
    awaitEnd();
  }

  @Override
  public void close() {
    call.close();
  }

  private void awaitEnd() {
    while (!done) receive();
  }

  @CanIgnoreReturnValue
  private ExecResponse receive() {
    ExecResponse response = call.receive();
    if (response.hasPlace()) place = response.getPlace();
    if (response.hasStderr())
      environment.printErr("warning: " + response.getStderr().toStringUtf8());
    done |= response.hasExitCode();
    return response;
  }
}
