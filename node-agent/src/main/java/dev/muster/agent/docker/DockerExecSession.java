package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.noAnswer;
import static dev.muster.agent.engine.EngineException.refused;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;

import dev.muster.agent.docker.MultiplexedStreamReader.Frame;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.ExecSession;
import dev.muster.api.v1.ExecStart;
import dev.muster.protocol.v1.ExecInput;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Runs one command through Docker's exec API, with the blocking steps off the event loop. */
final class DockerExecSession implements ExecSession {
  private static final Duration EXIT_POLL_INTERVAL = Duration.ofMillis(50);

  private final EngineConnection docker;
  private final ExecStart start;
  private final ProcessStreams streams;
  private final Future<Void> launched;
  private final Future<Integer> exitCode;
  private volatile String path = "";

  /**
   * Starts the command.
   *
   * @param execId gives the engine's id for the command. It may block
   * @param mayHaveStarted whether an earlier session may have started it. Its output is then lost
   */
  DockerExecSession(
      EngineConnection docker,
      BlockingCallExecutor.Lane launches,
      ExecStart start,
      ProcessStreams streams,
      Supplier<String> execId,
      boolean mayHaveStarted) {
    this.docker = docker;
    this.start = start;
    this.streams = streams;
    launched = launches.run("start the command", () -> launch(execId.get(), mayHaveStarted));
    exitCode = launched.compose(done -> streams.read(this::requireStarted, this::awaitExit));
  }

  /** Has the engine prepare a command, and returns its id. Blocks. */
  static String create(
      EngineConnection docker, String containerId, ExecStart start, boolean privileged) {
    JsonObject settings = settings(start).put("Privileged", privileged);
    return new JsonObject(docker.post("/containers/" + containerId + "/exec", settings))
        .getString("Id");
  }

  @Override
  public Future<Integer> exitCode() {
    return exitCode;
  }

  @Override
  public Future<Void> sendInput(ExecInput input) {
    return launched.compose(done -> streams.send(input)).otherwiseEmpty();
  }

  @Override
  public void close() {
    streams.close();
  }

  /** Completes once the engine has been asked to start the command, or cannot be. */
  Future<Void> launched() {
    return launched;
  }

  private void launch(String execId, boolean mayHaveStarted) throws IOException {
    path = "/exec/" + execId;
    if (mayHaveStarted) {
      JsonObject state = docker.get(path + "/json");
      if (state.getBoolean("Running") || state.getLong("Pid", 0L) != 0) return;
    }
    streams.open(path, "/start", JsonObject.of("Tty", start.getTty()).encode());
  }

  /** If the command could not start, the engine sends the reason as the command's output. */
  private void requireStarted(Optional<Frame> first) {
    JsonObject state = state();
    if (!state.getBoolean("Running") && state.getLong("Pid", 0L) == 0)
      throw refused(
          first.map(it -> it.bytes().toStringUtf8().strip()).orElse("the engine gave no reason"));
  }

  private int awaitExit() throws InterruptedException {
    JsonObject state;
    for (state = state(); state.getBoolean("Running"); state = state())
      Thread.sleep(EXIT_POLL_INTERVAL.toMillis());
    return state.getInteger("ExitCode");
  }

  private static JsonObject settings(ExecStart start) {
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
