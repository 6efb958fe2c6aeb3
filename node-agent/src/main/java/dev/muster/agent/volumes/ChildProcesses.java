package dev.muster.agent.volumes;

import com.google.common.io.ByteStreams;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * The programs that one transfer runs. Closing it, from any thread, ends them and starts no more.
 */
final class ChildProcesses implements AutoCloseable {
  private static final int MAX_ERROR_BYTES = 2_000;

  /** A running program, with the beginning of its error output. */
  record Child(Process process, CompletableFuture<String> errors) {
    /** Waits for its end. It has failed if it has complained, as tar does of what it leaves out. */
    void requireSuccess() throws IOException {
      if (exitCode() != 0 || !errors.join().isEmpty()) throw failure();
    }

    int exitCode() {
      return process.onExit().join().exitValue();
    }

    IOException failure() {
      String words = errors.join();
      return new IOException(words.isEmpty() ? "a program exited with code " + exitCode() : words);
    }
  }

  private final List<Process> started = new ArrayList<>();
  private boolean closed;
  private List<String> lastSeen = List.of();

  Child start(Path folder, List<String> command) throws IOException {
    return pipeline(folder, List.of(command)).get(0);
  }

  /** Runs a program that takes no input and prints nothing. */
  void run(Path folder, String... command) throws IOException {
    start(folder, List.of(command)).requireSuccess();
  }

  /** Each program's output is the next one's input. */
  synchronized List<Child> pipeline(Path folder, List<List<String>> commands) throws IOException {
    requireOpen();
    List<ProcessBuilder> builders = new ArrayList<>();
    for (List<String> command : commands) {
      var builder = new ProcessBuilder(command).directory(folder.toFile());
      builder.environment().keySet().retainAll(Set.of("PATH"));
      builders.add(builder);
    }
    List<Process> processes = ProcessBuilder.startPipeline(builders);
    started.removeIf(process -> !process.isAlive());
    started.addAll(processes);
    return processes.stream()
        .map(
            process ->
                new Child(
                    process,
                    CompletableFuture.supplyAsync(
                        () -> readErrors(process),
                        work -> new Thread(work, "muster-volume-errors").start())))
        .toList();
  }

  /** Whether a program has started, ended or used the processor since the last call. */
  synchronized boolean hasAdvanced() {
    List<String> before = lastSeen;
    lastSeen =
        started.stream()
            .map(process -> process.pid() + " " + process.info().totalCpuDuration())
            .toList();
    return !lastSeen.equals(before);
  }

  synchronized void requireOpen() throws IOException {
    if (closed) throw new IOException("the transfer has ended");
  }

  @Override
  public synchronized void close() {
    closed = true;
    // Through the handle, since Process would also close streams that a worker may be blocked on.
    started.forEach(process -> process.toHandle().destroyForcibly());
  }

  private static String readErrors(Process process) {
    try (InputStream errors = process.getErrorStream()) {
      byte[] first = errors.readNBytes(MAX_ERROR_BYTES);
      ByteStreams.exhaust(errors);
      return new String(first, StandardCharsets.UTF_8).strip().replace("\n", "; ");
    } catch (IOException e) {
      return String.valueOf(e.getMessage());
    }
  }
}
