package dev.muster.cli.cluster;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ClientConfig;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.KeyFolder;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;

/** Writes the `docker` client's contexts, each of which holds a copy of a credential. */
public final class DockerContexts {
  private static final String DESCRIPTION = "A Muster cluster";

  private record Result(boolean succeeded, String text) {}

  private final CommandEnvironment environment;
  private final ClientConfig config;

  public DockerContexts(CommandEnvironment environment) {
    this.environment = environment;
    config = ClientConfig.read(environment);
  }

  /** Creates or updates a context, for a gateway's address as in "192.0.2.10:7377". */
  void write(String name, String address) throws IOException {
    Optional<JsonObject> existing = inspect(name);
    if (existing.isPresent() && !isMusters(existing.get()))
      throw failure("the context " + name + " is not Muster's; give another name");
    write(existing.isPresent() ? "update" : "create", name, "tcp://" + address);
  }

  /** Updates this user's contexts that hold an earlier copy of the credential. */
  public void refresh() throws IOException {
    if (!Files.isDirectory(environment.dockerConfigFolder().resolve("contexts"))) return;
    for (String name : query("ls", "--quiet").text().lines().toList()) {
      JsonObject context = inspect(name).filter(DockerContexts::isMusters).orElse(null);
      if (context == null) continue;
      String keys = context.getJsonObject("Storage").getString("TLSPath");
      if (!isOutdatedCopy(new KeyFolder(Path.of(keys, "docker")))) continue;
      write(
          "update",
          name,
          context.getJsonObject("Endpoints").getJsonObject("docker").getString("Host"));
      environment.printErr("Updated the Docker context " + name + ".");
    }
  }

  // As JSON, because the client's templates cannot reach a context's description.
  private Optional<JsonObject> inspect(String name) {
    return Optional.of(query("inspect", name))
        .filter(Result::succeeded)
        .map(found -> new JsonArray(found.text()).getJsonObject(0));
  }

  private static boolean isMusters(JsonObject context) {
    JsonObject metadata = context.getJsonObject("Metadata");
    return metadata != null && DESCRIPTION.equals(metadata.getString("Description"));
  }

  private boolean isOutdatedCopy(KeyFolder context) throws IOException {
    X509Certificate own = config.credentials().certificate();
    X509Certificate copy = context.readCertificate("cert");
    return CertificateIdentity.of(copy).equals(CertificateIdentity.of(own))
        && !(copy.equals(own) && context.readTrusted().equals(config.credentials().trusted()));
  }

  private void write(String action, String name, String host) throws IOException {
    if (config.home().filter(home -> new KeyFolder(home.resolve("tls")).isLocked()).isPresent())
      throw failure(
          "this home's keys are locked, and a context would hold one unencrypted. Use the home's docker.sock, or a credential from `muster access create`");
    // The client copies these files into its own folder, so the key touches no other.
    Path staging =
        Files.createTempDirectory(
            Files.createDirectories(environment.dockerConfigFolder()), "muster");
    try {
      var keys = new KeyFolder(staging);
      keys.writeTrusted(config.credentials().trusted());
      keys.write("user", config.credentials());
      // Pass bare file names, because a comma in a path would end the option's value.
      String endpoint = "host=" + host + ",ca=ca.pem,cert=user.pem,key=user.key";
      Result written =
          run(
              command(action, "--description", DESCRIPTION, "--docker", endpoint, name)
                  .directory(staging.toFile()));
      if (!written.succeeded())
        throw failure("docker could not write the context: " + written.text());
    } finally {
      MoreFiles.deleteRecursively(staging, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  private Result query(String... arguments) {
    return run(
        command(arguments)
            .redirectErrorStream(false)
            .redirectError(ProcessBuilder.Redirect.DISCARD));
  }

  private ProcessBuilder command(String... arguments) {
    var builder = new ProcessBuilder("docker", "context").redirectErrorStream(true);
    builder.command().addAll(List.of(arguments));
    Path folder = environment.dockerConfigFolder().toAbsolutePath();
    builder.environment().put("DOCKER_CONFIG", folder.toString());
    return builder;
  }

  private static Result run(ProcessBuilder builder) {
    try {
      Process process = builder.start();
      String text = new String(process.getInputStream().readAllBytes(), UTF_8);
      return new Result(process.onExit().join().exitValue() == 0, text.strip());
    } catch (IOException missing) {
      throw failure("cannot run the docker client: " + missing.getMessage());
    }
  }
}
