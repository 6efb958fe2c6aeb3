package dev.muster.cli.registry;

import com.google.protobuf.Struct;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.rules.ProtoTimes;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Runs a Docker credential helper, the program docker-credential-NAME, to get a login.
 */
final class DockerCredentialHelper {
  /**
   * Long, because the helper may have to ask the user to unlock a keychain.
   */
  private static final Duration ANSWER_TIME = Duration.ofMinutes(2);

  private static final int LONGEST_ANSWER_BYTES = 1 << 20;
  private static final String NOT_FOUND = "credentials not found in native keychain";
  private static final String TOKEN_USER = "<token>";

  private final String name;
  private final Map<String, String> environment;

  DockerCredentialHelper(String suffix, Map<String, String> environment) {
    this.name = "docker-credential-" + suffix;
    this.environment = environment;
  }

  Optional<RegistryCredential.Builder> get(String server) {
    return ask(server)
        .map(
            answer ->
                CredentialJsonReader.parse(answer)
                    .orElseThrow(() -> fault("did not answer with a JSON object")))
        .map(DockerCredentialHelper::credential);
  }

  private static RegistryCredential.Builder credential(Struct answer) {
    String username = CredentialJsonReader.text(answer, "Username");
    String secret = CredentialJsonReader.text(answer, "Secret");
    return username.equals(TOKEN_USER)
        ? RegistryCredential.newBuilder().setIdentityToken(secret)
        : RegistryCredential.newBuilder().setUsername(username).setPassword(secret);
  }

  private Optional<String> ask(String server) {
    Process process = start();
    try {
      String answer =
          CompletableFuture.supplyAsync(() -> converse(process, server))
              .thenCombine(process.onExit(), (text, ended) -> text)
              .get(ANSWER_TIME.toMillis(), TimeUnit.MILLISECONDS);
      if (process.exitValue() == 0) return Optional.of(answer);
      if (answer.contains(NOT_FOUND)) return Optional.empty();
      // Do not print output that looks like JSON: it may contain the secret.
      String words = answer.contains("{") ? "" : answer.strip();
      throw fault(
          "exited with code %s for %s. %s".formatted(process.exitValue(), server, words).strip());
    } catch (TimeoutException e) {
      throw fault("did not answer within " + ProtoTimes.describe(ANSWER_TIME));
    } catch (ExecutionException e) {
      throw fault("could not be read: " + e.getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw fault("was interrupted");
    } finally {
      process.destroyForcibly();
    }
  }

  private static String converse(Process process, String server) {
    try (OutputStream in = process.getOutputStream()) {
      in.write(server.getBytes(StandardCharsets.UTF_8));
    } catch (IOException ignored) {
      // The helper exited without reading its input. Its output and exit code say why.
    }
    try {
      return new String(
          process.getInputStream().readNBytes(LONGEST_ANSWER_BYTES), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Process start() {
    var command =
        new ProcessBuilder(locate().toString(), "get")
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    command.environment().putAll(environment);
    try {
      return command.start();
    } catch (IOException e) {
      throw fault("could not be started: " + e.getMessage());
    }
  }

  private Path locate() {
    if (!name.matches("[\\w.-]+")) throw fault("is not a program's name");
    return Arrays.stream(environment.getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .map(folder -> Path.of(folder, name))
        // A relative PATH entry could run a program that came with the stack's files.
        .filter(program -> program.isAbsolute() && Files.isExecutable(program))
        .findFirst()
        .orElseThrow(() -> fault("is not on the PATH"));
  }

  private CommandException fault(String what) {
    return new CommandException(
        ExitCode.FAILED, "cannot pass on your `docker login`: " + name + " " + what);
  }
}
