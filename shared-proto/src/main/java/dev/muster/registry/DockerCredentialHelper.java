package dev.muster.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.rest.RestJson;
import dev.muster.rules.ImageName;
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
public final class DockerCredentialHelper {
  /** The key under which the Docker client stores a login to Docker Hub. */
  private static final String DOCKER_HUB_KEY = "https://index.docker.io/v1/";

  private static final int MAX_OUTPUT_BYTES = 1 << 20;
  private static final String NOT_FOUND = "credentials not found in native keychain";
  private static final String TOKEN_USER = "<token>";

  /** The helper gave no answer. The message names it, and holds no secret. */
  public static final class HelperException extends RuntimeException {
    private static final long serialVersionUID = 1;

    HelperException(String message) {
      super(message, null, false, false);
    }
  }

  private final String name;
  private final Map<String, String> environment;
  private final Duration timeout;

  public DockerCredentialHelper(String suffix, Map<String, String> environment, Duration timeout) {
    this.name = "docker-credential-" + suffix;
    this.environment = environment;
    this.timeout = timeout;
  }

  /** The name by which Docker's client and the helpers know a registry. */
  public static String serverName(String registry) {
    return registry.equals(ImageName.DOCKER_HUB) ? DOCKER_HUB_KEY : registry;
  }

  /** Blocks. Empty if the helper has no login for the server. */
  public Optional<RegistryCredential.Builder> get(String server) throws HelperException {
    return runHelper(server).map(this::credential);
  }

  private RegistryCredential.Builder credential(String json) {
    Struct output;
    try {
      output = RestJson.read(json, Struct.getDefaultInstance());
    } catch (InvalidProtocolBufferException quotesTheSecret) {
      throw helperError("did not answer with a JSON object");
    }
    String username =
        output.getFieldsOrDefault("Username", Value.getDefaultInstance()).getStringValue();
    String secret =
        output.getFieldsOrDefault("Secret", Value.getDefaultInstance()).getStringValue();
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
              .get(timeout.toMillis(), TimeUnit.MILLISECONDS);
      if (process.exitValue() == 0) return Optional.of(output);
      if (output.contains(NOT_FOUND)) return Optional.empty();
      // Do not print output that looks like JSON: it may contain the secret.
      String message = output.contains("{") ? "" : output.strip();
      throw helperError(
          "exited with code %s for %s. %s".formatted(process.exitValue(), server, message).strip());
    } catch (TimeoutException e) {
      throw helperError("did not answer within " + ProtoTimes.describe(timeout));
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

  /** Finds the program on the PATH. */
  @CanIgnoreReturnValue
  public Path locate() throws HelperException {
    if (!name.matches("[\\w.-]+")) throw helperError("is not a program's name");
    return Arrays.stream(environment.getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .map(folder -> Path.of(folder, name))
        // A relative PATH entry could run a program that came with the stack's files.
        .filter(program -> program.isAbsolute() && Files.isExecutable(program))
        .findFirst()
        .orElseThrow(() -> helperError("is not on the PATH"));
  }

  private HelperException helperError(String what) {
    return new HelperException(name + " " + what);
  }
}
