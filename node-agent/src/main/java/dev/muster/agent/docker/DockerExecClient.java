package dev.muster.agent.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.dockerjava.api.exception.DockerException;
import com.google.protobuf.ByteString;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.json.JsonObject;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** Runs one command through Docker's exec API. Every method except {@link #close} blocks. */
final class DockerExecClient {
  private static final int CHUNK_BYTES = 32 << 10;
  private static final int STDERR = 2;
  private static final byte CONTROL_D = 4;
  private static final Duration EXIT_POLL_INTERVAL = Duration.ofMillis(50);

  /** Receives output, and blocks until it is ready for more. */
  interface Sink {
    void send(ExecResponse output) throws InterruptedException, ExecutionException;
  }

  private final DockerConnection docker;
  private final DockerHttpRequests requests;
  private final String containerId;
  private final ExecStart start;
  private volatile String path = "";
  private volatile @Nullable RawEngineSocket socket;
  private volatile boolean closed;

  DockerExecClient(DockerConnection docker, String containerId, ExecStart start) {
    this.docker = docker;
    this.requests = new DockerHttpRequests(docker.http());
    this.containerId = containerId;
    this.start = start;
  }

  void launch() throws IOException {
    path =
        "/exec/"
            + new JsonObject(requests.post("/containers/" + containerId + "/exec", settings()))
                .getString("Id");
    RawEngineSocket opened = docker.openSocket();
    socket = opened;
    if (closed) opened.close();
    String body = JsonObject.of("Tty", start.getTty()).encode();
    opened.write(
        String.join(
                "\r\n",
                "POST " + path + "/start HTTP/1.1",
                "Host: localhost",
                "Connection: Upgrade",
                "Upgrade: tcp",
                "Content-Type: application/json",
                "Content-Length: " + body.length(),
                "",
                body)
            .getBytes(UTF_8));
    String status = head(opened.in()).lines().findFirst().orElse("");
    if (!status.matches("HTTP/1\\.\\d (101|200) .*"))
      throw new EngineException(EngineError.Kind.REFUSED, "the engine answered " + status);
  }

  /** Reads all output, and returns the exit code. */
  int streamOutput(Sink sink) throws IOException, InterruptedException, ExecutionException {
    var in =
        new DataInputStream(
            new BufferedInputStream(Objects.requireNonNull(socket).in(), CHUNK_BYTES));
    Optional<ExecResponse> output = next(in);
    // If the command could not start, the engine sends the reason as the command's output.
    JsonObject state = state();
    if (!state.getBoolean("Running") && state.getLong("Pid", 0L) == 0) {
      String reason =
          output
              .map(it -> it.getStdout().concat(it.getStderr()).toStringUtf8().strip())
              .orElse("the engine gave no reason");
      throw new EngineException(EngineError.Kind.REFUSED, reason);
    }
    for (; output.isPresent(); output = next(in)) sink.send(output.get());
    for (state = state(); state.getBoolean("Running"); state = state())
      Thread.sleep(EXIT_POLL_INTERVAL.toMillis());
    return state.getInteger("ExitCode");
  }

  void send(ExecInput input) throws IOException {
    RawEngineSocket open = Objects.requireNonNull(socket);
    if (input.hasStdin()) open.write(input.getStdin().toByteArray());
    if (input.hasResize())
      requests.post(
          path
              + "/resize?h="
              + input.getResize().getRows()
              + "&w="
              + input.getResize().getColumns(),
          JsonObject.of());
    if (input.hasEnd() && start.getStdin()) {
      // With a terminal, closing the input makes the engine cut off the output, so send Ctrl-D.
      if (start.getTty()) open.write(new byte[] {CONTROL_D});
      else open.endOutput();
    }
  }

  void close() {
    closed = true;
    RawEngineSocket open = socket;
    try {
      if (open != null) open.close();
    } catch (IOException ignored) {
      // The socket is no longer needed.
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

  private JsonObject state() throws IOException {
    try {
      return requests
          .get(path + "/json")
          .orElseThrow(() -> noAnswer("the engine no longer knows the command"));
    } catch (DockerException error) {
      throw noAnswer(DockerHttpRequests.errorMessage(error));
    }
  }

  /** Reads one chunk. With a terminal output is raw; otherwise each frame names its stream. */
  private Optional<ExecResponse> next(DataInputStream in) throws IOException {
    ExecResponse.Builder output = ExecResponse.newBuilder();
    if (start.getTty()) {
      var chunk = new byte[CHUNK_BYTES];
      int length = in.read(chunk);
      return length < 0
          ? Optional.empty()
          : Optional.of(output.setStdout(ByteString.copyFrom(chunk, 0, length)).build());
    }
    int stream = in.read();
    if (stream < 0) return Optional.empty();
    in.skipNBytes(3);
    var frame = new byte[in.readInt()];
    in.readFully(frame);
    ByteString bytes = ByteString.copyFrom(frame);
    return Optional.of(
        (stream == STDERR ? output.setStderr(bytes) : output.setStdout(bytes)).build());
  }

  /** Reads the HTTP headers byte by byte, so as not to consume the command's output. */
  private static String head(InputStream in) throws IOException {
    var head = new StringBuilder();
    while (head.indexOf("\r\n\r\n") < 0) {
      int next = in.read();
      if (next < 0) throw new EOFException("it hung up");
      head.append((char) next);
    }
    return head.toString();
  }

  private static EngineException noAnswer(String reason) {
    return new EngineException(EngineError.Kind.NO_ANSWER, reason);
  }
}
