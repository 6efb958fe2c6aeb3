package dev.muster.agent.network;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Finds and runs the host's network tools, such as ip and nft, without a shell. */
public final class NetworkToolRunner {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  // A user's PATH often lacks these.
  private static final List<String> SBIN_FOLDERS = List.of("/usr/local/sbin", "/usr/sbin", "/sbin");

  private record Result(String program, boolean succeeded, String output, String errors) {}

  private NetworkToolRunner() {}

  public static Optional<Path> find(String name) {
    return Stream.concat(
            Stream.of(System.getenv().getOrDefault("PATH", "").split(":", -1)),
            SBIN_FOLDERS.stream())
        .filter(folder -> folder.startsWith("/"))
        .map(folder -> Path.of(folder, name))
        .filter(Files::isExecutable)
        .findFirst();
  }

  /**
   * Runs a command and returns its output. If it fails, throws with its error output.
   *
   * @param words the program and its first arguments, separated by spaces
   * @param arguments further arguments, each passed as it is
   */
  @CanIgnoreReturnValue
  static String run(String words, String... arguments) throws IOException {
    return pipe("", words, arguments);
  }

  /** Like {@link #run}, with text for the command's standard input. */
  @CanIgnoreReturnValue
  static String pipe(String input, String words, String... arguments) throws IOException {
    Result result = execute(input, words, arguments);
    if (result.succeeded()) return result.output();
    throw new IOException(result.program() + ": " + oneLine(result.errors()));
  }

  /** Runs a program that explains a failure on its standard output, and may print a banner. */
  static void launch(String words, String... arguments) throws IOException {
    Result result = execute("", words, arguments);
    if (!result.succeeded())
      throw new IOException(oneLine(result.output().isBlank() ? result.errors() : result.output()));
  }

  private static String oneLine(String text) {
    return text.strip().replace('\n', ' ');
  }

  private static Result execute(String input, String words, String... arguments)
      throws IOException {
    List<String> command = new ArrayList<>(List.of(words.split(" ")));
    command.addAll(List.of(arguments));
    String program = command.get(0);
    Optional<Path> found = find(program);
    if (found.isEmpty()) throw new IOException("the program " + program + " is not installed");
    command.set(0, found.get().toString());
    Process process = new ProcessBuilder(command).start();
    var unused =
        process
            .onExit()
            .orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS)
            .exceptionally(late -> process.destroyForcibly());
    // Read errors on another thread. A batch can print one for every line, and would block on a
    // full pipe before it had read all its input.
    CompletableFuture<String> errorOutput =
        CompletableFuture.supplyAsync(
            () -> text(process.getErrorStream()),
            work -> new Thread(work, "muster-kernel-errors").start());
    try (OutputStream in = process.getOutputStream()) {
      in.write(input.getBytes(StandardCharsets.UTF_8));
    } catch (IOException endedEarly) {
      // The exit code reports the failure.
    }
    String output = text(process.getInputStream());
    boolean succeeded = process.onExit().join().exitValue() == 0;
    return new Result(program, succeeded, output, succeeded ? "" : errorOutput.join());
  }

  private static String text(InputStream stream) {
    try (stream) {
      return new String(stream.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      return String.valueOf(e.getMessage());
    }
  }
}
