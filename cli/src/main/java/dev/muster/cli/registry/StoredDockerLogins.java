package dev.muster.cli.registry;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static dev.muster.registry.DockerCredentialHelper.serverName;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import com.google.protobuf.util.JsonFormat;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.cli.CommandEnvironment;
import dev.muster.registry.DockerCredentialHelper;
import dev.muster.rules.ImageName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Optional;

/** Finds the logins that {@code docker login} stored, in config.json or in a credential helper. */
public final class StoredDockerLogins {
  /** Long, because the helper may have to ask the user to unlock a keychain. */
  private static final Duration HELPER_TIMEOUT = Duration.ofMinutes(2);

  private final CommandEnvironment environment;
  private final Path file;
  private final Struct config;

  public StoredDockerLogins(CommandEnvironment environment) {
    this.environment = environment;
    file = environment.dockerConfigFolder().resolve("config.json");
    config = read(file);
  }

  /**
   * Finds a login where Docker would: in the registry's own credential helper if it has one, else
   * in the default helper, else in the file.
   */
  public Optional<RegistryCredential> find(String registry) {
    Struct helpers = object(config, "credHelpers");
    Struct logins = object(config, "auths");
    Optional<String> helperKey = keyFor(registry, helpers);
    Optional<String> loginKey = keyFor(registry, logins);
    String helper =
        helperKey.map(key -> text(helpers, key)).orElseGet(() -> text(config, "credsStore"));
    Optional<RegistryCredential.Builder> found =
        helper.isEmpty()
            ? loginKey.map(key -> parseEntry(key, object(logins, key)))
            : askHelper(helper, helperKey.or(() -> loginKey).orElse(serverName(registry)));
    return found
        .filter(login -> !login.getPassword().isEmpty() || !login.getIdentityToken().isEmpty())
        .map(login -> login.setRegistry(registry).build());
  }

  private RegistryCredential.Builder parseEntry(String key, Struct entry) {
    var login =
        RegistryCredential.newBuilder()
            .setUsername(text(entry, "username"))
            .setPassword(text(entry, "password"))
            .setIdentityToken(text(entry, "identitytoken"));
    String auth = text(entry, "auth");
    if (auth.isEmpty()) return login;
    var error = usageError(file + ": the auth of '" + key + "' is not USER:PASSWORD in base64");
    try {
      String[] parts = new String(Base64.getDecoder().decode(auth), UTF_8).split(":", 2);
      if (parts.length < 2) throw error;
      return login.setUsername(parts[0]).setPassword(parts[1]);
    } catch (IllegalArgumentException e) {
      throw error;
    }
  }

  /** Finds the registry's key among the entries. A key is a host or, from older clients, a URL. */
  private static Optional<String> keyFor(String registry, Struct entries) {
    if (entries.containsFields(serverName(registry))) return Optional.of(serverName(registry));
    // Skip Docker Desktop's tokens, which are not logins but are kept under URLs of the same host.
    return entries.getFieldsMap().keySet().stream()
        .filter(key -> !key.endsWith("-token") && matchesRegistry(key, registry))
        .findFirst();
  }

  private Optional<RegistryCredential.Builder> askHelper(String helper, String server) {
    try {
      return new DockerCredentialHelper(helper, environment.variables(), HELPER_TIMEOUT)
          .get(server);
    } catch (DockerCredentialHelper.HelperException e) {
      throw failure("cannot pass on your `docker login`: " + e.getMessage());
    }
  }

  private static boolean matchesRegistry(String key, String registry) {
    try {
      return ImageName.registryOf(key).equals(registry);
    } catch (IllegalArgumentException noHost) {
      return false;
    }
  }

  private static Struct read(Path file) {
    try {
      String json = Files.readString(file);
      if (json.isBlank()) return Struct.getDefaultInstance();
      return parseJson(json).orElseThrow(() -> usageError(file + " is not a JSON object"));
    } catch (NoSuchFileException neverLoggedIn) {
      return Struct.getDefaultInstance();
    } catch (IOException e) {
      throw usageError("cannot read " + file + ": " + e);
    }
  }

  /** Empty unless the text is a JSON object. The parser's error is dropped: it quotes secrets. */
  private static Optional<Struct> parseJson(String json) {
    var object = Struct.newBuilder();
    try {
      JsonFormat.parser().merge(json, object);
      return Optional.of(object.build());
    } catch (InvalidProtocolBufferException e) {
      return Optional.empty();
    }
  }

  private static Struct object(Struct parent, String member) {
    return parent.getFieldsOrDefault(member, Value.getDefaultInstance()).getStructValue();
  }

  /** A missing member reads as empty. */
  private static String text(Struct parent, String member) {
    return parent.getFieldsOrDefault(member, Value.getDefaultInstance()).getStringValue();
  }
}
