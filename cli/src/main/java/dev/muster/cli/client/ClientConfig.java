package dev.muster.cli.client;

import static dev.muster.cli.CommandException.unreachable;

import dev.muster.cli.CommandEnvironment;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The gateways that a client calls, and the credential that it shows them.
 *
 * @param home where they are stored; empty if they come from the {@link CredentialVariable}
 */
public record ClientConfig(List<URI> gateways, TlsCredentials credentials, Optional<Path> home) {
  private static final int MAX_PORT = 65_535;

  public static ClientConfig read(CommandEnvironment environment) {
    if (!CredentialVariable.isSet(environment)) return read(environment.clientHome());
    environment.homes().requireNoClusterVariable(CredentialVariable.NAME);
    return CredentialVariable.decode(environment.variable(CredentialVariable.NAME));
  }

  /** Where the credential comes from, for messages. */
  String source() {
    return home.map(Path::toString).orElse(CredentialVariable.NAME);
  }

  /** Writes the gateways and the credential into a folder, which then works as a home. */
  public void saveIn(Path folder) throws IOException {
    Path tls = Files.createDirectories(folder.resolve("tls"));
    new KeyFolder(tls).writeTrusted(credentials.trusted());
    Pem.write(credentials, tls, "user");
    GatewayListFile.write(folder, gateways.stream().map(URI::toString));
  }

  public static ClientConfig read(Path home) {
    try {
      Path file = home.resolve("gateways");
      List<URI> gateways = gateways(Files.readAllLines(file), file.toString());
      Path tls = home.resolve("tls");
      var credentials =
          TlsCredentials.read(tls, Files.exists(tls.resolve("user.pem")) ? "user" : "admin");
      return new ClientConfig(gateways, credentials, Optional.of(home));
    } catch (NoSuchFileException e) {
      if (Files.exists(home.resolve("role")))
        throw unreachable(
            home
                + " is a worker's home. Run this on a manager, or set MUSTER_HOME to a folder from `muster access create`.");
      throw unreachable(
          "there is no cluster in %s (%s is missing). Start one with `muster up`, pick one with `muster cluster use`, or set MUSTER_HOME or MUSTER_CREDENTIAL."
              .formatted(home, e.getFile()));
    } catch (AccessDeniedException e) {
      throw unreachable("this user may not read " + e.getFile());
    } catch (IOException e) {
      throw unreachable("cannot read the cluster's files in " + home + ": " + e.getMessage());
    }
  }

  static List<URI> gateways(List<String> lines, String source) {
    List<URI> gateways = new ArrayList<>();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).strip();
      if (!line.isEmpty()) gateways.add(url(line, source + ":" + (i + 1)));
    }
    if (gateways.isEmpty()) throw unreachable(source + " names no gateway");
    return gateways;
  }

  private static URI url(String text, String location) {
    String error = "%s: '%s' is not a URL like https://HOST:7377".formatted(location, text);
    try {
      var url = new URI(text);
      boolean usable =
          "https".equals(url.getScheme()) && url.getHost() != null && url.getPort() <= MAX_PORT;
      if (usable) return url;
    } catch (URISyntaxException e) {
      throw unreachable(error + ": " + e.getReason());
    }
    throw unreachable(error);
  }
}
