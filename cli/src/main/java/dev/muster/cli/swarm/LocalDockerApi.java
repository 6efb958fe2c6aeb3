package dev.muster.cli.swarm;

import static dev.muster.cli.CommandException.unreachable;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.muster.cli.client.DockerApiClient;
import dev.muster.cli.images.LocalDockerCli;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The API of the engine that the user's own {@code docker} talks to. Each call runs through {@code
 * docker system dial-stdio}, so their context, TLS files and SSH settings apply. Bodies pass
 * through pipes, and never through a file.
 */
record LocalDockerApi(LocalDockerCli docker) implements DockerApiClient {
  private static final Duration TIMEOUT = Duration.ofMinutes(1);
  private static final Pattern HEAD = Pattern.compile("(?s)HTTP/1\\.[01] (\\d{3}).*?\r\n\r\n");

  @Override
  public Reply send(String method, String path, Map<String, String> headers, ByteString body) {
    // In HTTP/1.0 an answer is not chunked, and ends with its connection.
    var head = new StringBuilder(method + " " + path + " HTTP/1.0\r\nHost: docker\r\n");
    headers.forEach((name, value) -> head.append(name + ": " + value + "\r\n"));
    head.append("Content-Length: " + body.size() + "\r\n\r\n");
    try {
      Process process = docker.command(List.of("system", "dial-stdio")).start();
      var unused =
          process
              .onExit()
              .completeOnTimeout(process, TIMEOUT.toSeconds(), TimeUnit.SECONDS)
              .thenRun(process.toHandle()::destroyForcibly);
      try {
        write(process, ByteString.copyFromUtf8(head.toString()).concat(body));
        return read(process);
      } finally {
        process.destroy();
      }
    } catch (IOException e) {
      throw unreachable("cannot reach Swarm: " + e.getMessage());
    }
  }

  /** The input stays open, since the engine gives a request up when its client stops sending. */
  private static void write(Process process, ByteString request) {
    try {
      request.writeTo(process.getOutputStream());
      process.getOutputStream().flush();
    } catch (IOException ended) {
      // The process has printed why.
    }
  }

  private static Reply read(Process process) throws IOException {
    ByteString answer = ByteString.readFrom(process.getInputStream());
    Matcher head = HEAD.matcher(answer.toString(ISO_8859_1));
    // Only the exit code tells a whole answer from one whose connection broke.
    if (process.onExit().join().exitValue() == 0 && head.lookingAt())
      return new Reply(Integer.parseInt(head.group(1)), answer.substring(head.end()));
    String errors = new String(process.getErrorStream().readAllBytes(), UTF_8).strip();
    throw new IOException(errors.isEmpty() ? "docker gave no answer" : errors);
  }
}
