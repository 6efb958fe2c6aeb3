package dev.muster.cli.registry;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Struct;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.cli.CommandException;
import dev.muster.rules.ProtoTimes;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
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

/** Runs a Docker credential helper, the program docker-credential-NAME, to get a login. */
final class DockerCredentialHelper {
  /** Long, because the helper may have to ask the user to unlock a keychain. */
  private static final Duration TIMEOUT = Duration.ofMinutes(2);

  private static final int MAX_OUTPUT_BYTES = 1 << 20;
  private static final String NOT_FOUND = "credentials not found in native keychain";
  private static final String TOKEN_USER = "<token>";

  private final String name;
  private final Map<String, String> environment;

  DockerCredentialHelper(String suffix, Map<String, String> environment) {
    this.name = "docker-credential-" + suffix;
    this.environment = environment;
  }

  Optional<RegistryCredential.Builder> get(String server) {
    return runHelper(server).map(this::credential);
  }

  private RegistryCredential.Builder credential(String json) {
    Struct output =
        StoredDockerLogins.parseJson(json)
            .orElseThrow(() -> helperError("did not answer with a JSON object"));
    String username = StoredDockerLogins.text(output, "Username");
    String secret = StoredDockerLogins.text(output, "Secret");
    return username.equals(TOKEN_USER)
        ? RegistryCredential.newBuilder().setIdentityToken(secret)
        : RegistryCredential.newBuilder().setUsername(username).setPassword(secret);
  }

  private Optional<String> runHelper(String server) {
    Process process = start();
    try {
      String output =
          CompletableFuture.supplyAsync(() -> exchange(process, server))
              .thenCombine(process.onExit(), (text, ended) -> text)
              .get(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
      if (process.exitValue() == 0) return Optional.of(output);
      if (output.contains(NOT_FOUND)) return Optional.empty();
      // Do not print output that looks like JSON: it may contain the secret.
      String message = output.contains("{") ? "" : output.strip();
      throw helperError(
          "exited with code %s for %s. %s".formatted(process.exitValue(), server, message).strip());
    } catch (TimeoutException e) {
      throw helperError("did not answer within " + ProtoTimes.describe(TIMEOUT));
    } catch (ExecutionException e) {
      throw helperError("could not be read: " + e.getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw helperError("was interrupted");
    } finally {
      process.destroyForcibly();
    }
  }

  private static String exchange(Process process, String server) {
    try (OutputStream in = process.getOutputStream()) {
      in.write(server.getBytes(UTF_8));
    } catch (IOException ignored) {
      // The helper exited without reading its input. Its output and exit code say why.
    }
    try {
      return new String(process.getInputStream().readNBytes(MAX_OUTPUT_BYTES), UTF_8);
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
      throw helperError("could not be started: " + e.getMessage());
    }
  }

  private Path locate() {
    if (!name.matches("[\\w.-]+")) throw helperError("is not a program's name");
    return Arrays.stream(environment.getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .map(folder -> Path.of(folder, name))
        // A relative PATH entry could run a program that came with the stack's files.
        .filter(program -> program.isAbsolute() && Files.isExecutable(program))
        .findFirst()
        .orElseThrow(() -> helperError("is not on the PATH"));
  }

  private CommandException helperError(String what) {
    return failure("cannot pass on your `docker login`: " + name + " " + what);
  }
}
