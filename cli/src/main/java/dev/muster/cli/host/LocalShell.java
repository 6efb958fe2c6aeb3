package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Runs programs on this host, with exactly these variables. */
public record LocalShell(Map<String, String> variables) implements HostShell {
  private static final int MAX_OUTPUT_BYTES = 64 << 20;
  private static final Duration LAST_OUTPUT_TIMEOUT = Duration.ofSeconds(2);
  private static final Executor NEW_THREAD =
      work -> {
        var thread = new Thread(work, "muster-subprocess");
        thread.setDaemon(true);
        thread.start();
      };

  @Override
  public Result run(List<String> command, InputStream input, Duration timeout) {
    // By way of env, the program is looked up in the PATH of these variables.
    var builder = new ProcessBuilder(Stream.concat(Stream.of("env"), command.stream()).toList());
    builder.environment().clear();
    builder.environment().putAll(variables);
    Process process;
    try {
      process = builder.start();
    } catch (IOException e) {
      throw failure("cannot run " + command.get(0) + ": " + e.getMessage());
    }
    NEW_THREAD.execute(() -> feed(input, process));
    var out = CompletableFuture.supplyAsync(() -> read(process.getInputStream()), NEW_THREAD);
    var err = CompletableFuture.supplyAsync(() -> read(process.getErrorStream()), NEW_THREAD);
    if (process
        .onExit()
        .completeOnTimeout(process, timeout.toMillis(), TimeUnit.MILLISECONDS)
        .join()
        .isAlive()) {
      process.destroy();
      throw new CommandException(
          ExitCode.UNKNOWN, command.get(0) + " did not end within " + timeout.toSeconds() + "s");
    }
    // A process that it left behind, such as a proxy of ssh's, may hold standard error open.
    err.completeOnTimeout("", LAST_OUTPUT_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    return new Result(process.exitValue(), out.join(), err.join());
  }

  private static void feed(InputStream input, Process process) {
    try (OutputStream pipe = process.getOutputStream()) {
      input.transferTo(pipe);
    } catch (IOException endedEarly) {
      // The exit code reports the failure.
    }
  }

  private static String read(InputStream pipe) {
    try (pipe) {
      return new String(pipe.readNBytes(MAX_OUTPUT_BYTES), UTF_8).strip();
    } catch (IOException e) {
      return String.valueOf(e.getMessage());
    }
  }
}
