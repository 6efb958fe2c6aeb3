package dev.muster.cli.demo;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Optional;

/** A process that outlives the command that starts it. Later commands find it by its PID file. */
final class BackgroundProcess {
  private static final Duration START_TIMEOUT = Duration.ofMinutes(2);
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(30);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  private final DemoFolder folder;
  private final String name;
  private final String commandLineMarker;

  interface Condition {
    boolean holds() throws IOException;
  }

  /**
   * Describes the process without starting it.
   *
   * @param commandLineMarker part of its command line, to tell it from another process that reuses
   *     its PID
   */
  BackgroundProcess(DemoFolder folder, String name, String commandLineMarker) {
    this.folder = folder;
    this.name = name;
    this.commandLineMarker = commandLineMarker;
  }

  /** Whether the process was started and not stopped since. It may have died in the meantime. */
  boolean started() {
    return Files.exists(folder.file(pidFile()));
  }

  boolean running() throws IOException {
    return process().isPresent();
  }

  /** Returns the output of the process since it was last started. */
  String log() throws IOException {
    return new String(Files.readAllBytes(logFile()), UTF_8);
  }

  /** Starts the process and waits until it is ready. On failure, kills it and reports its log. */
  void start(ProcessBuilder program, Condition ready) throws IOException, InterruptedException {
    boolean startedBefore = started();
    // setsid lets the process outlive the terminal. macOS has only nohup.
    var command = new ArrayList<>(program.command());
    command.add(0, Subprocesses.find("setsid").map(Path::toString).orElse("nohup"));
    Process process =
        program
            .command(command)
            .redirectErrorStream(true)
            .redirectOutput(logFile().toFile())
            .start();
    process.getOutputStream().close();
    folder.write(pidFile(), Long.toString(process.pid()));
    if (await(START_TIMEOUT, () -> !process.isAlive() || ready.holds()) && process.isAlive())
      return;

    process.destroyForcibly().waitFor();
    if (!startedBefore) Files.delete(folder.file(pidFile()));
    throw failure("the demo's " + name + " did not start:\n" + log().strip());
  }

  /** Stops the process, by force if necessary, and waits until it has exited. */
  void stop() throws IOException, InterruptedException {
    process().ifPresent(ProcessHandle::destroy);
    if (!await(STOP_TIMEOUT, () -> !running())) process().ifPresent(ProcessHandle::destroyForcibly);
    if (!await(STOP_TIMEOUT, () -> !running())) {
      throw failure("the demo's " + name + " does not end; see " + logFile());
    }
    Files.deleteIfExists(folder.file(pidFile()));
  }

  private Optional<ProcessHandle> process() throws IOException {
    return folder
        .read(pidFile())
        .filter(pid -> pid.matches("[0-9]{1,18}"))
        .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)))
        .filter(process -> process.info().commandLine().orElse("").contains(commandLineMarker));
  }

  private static boolean await(Duration timeout, Condition condition)
      throws IOException, InterruptedException {
    long began = System.nanoTime();
    while (!condition.holds()) {
      if (System.nanoTime() - began > timeout.toNanos()) return false;
      Thread.sleep(POLL_INTERVAL.toMillis());
    }
    return true;
  }

  private String pidFile() {
    return name + ".pid";
  }

  private Path logFile() {
    return folder.file(name + ".log");
  }
}
