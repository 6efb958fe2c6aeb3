package dev.muster.cli.client;

import static dev.muster.cli.CommandException.unreachable;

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
import javax.net.ssl.SSLSocketFactory;

/** The gateway URLs and the TLS credentials that a client reads from the home. */
record ClientConfig(
    List<URI> gateways, TlsCredentials credentials, SSLSocketFactory socketFactory) {
  private static final int MAX_PORT = 65_535;

  static ClientConfig read(Path home) {
    try {
      List<URI> gateways = gateways(home.resolve("gateways"));
      Path tls = home.resolve("tls");
      var credentials =
          TlsCredentials.read(tls, Files.exists(tls.resolve("user.pem")) ? "user" : "admin");
      return new ClientConfig(
          gateways, credentials, credentials.contextForManagers().getSocketFactory());
    } catch (NoSuchFileException e) {
      if (Files.exists(home.resolve("role")))
        throw unreachable(
            home
                + " is a worker's home. Run this on a manager, or set MUSTER_HOME to a folder from `muster access create`.");
      throw unreachable(
          "there is no cluster in %s (%s is missing). Start one with `muster up`, or set MUSTER_HOME."
              .formatted(home, e.getFile()));
    } catch (AccessDeniedException e) {
      throw unreachable("this user may not read " + e.getFile());
    } catch (IOException e) {
      throw unreachable("cannot read the cluster's files in " + home + ": " + e.getMessage());
    }
  }

  private static List<URI> gateways(Path file) throws IOException {
    List<String> lines = Files.readAllLines(file);
    List<URI> gateways = new ArrayList<>();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).strip();
      if (!line.isEmpty()) gateways.add(url(line, file + ":" + (i + 1)));
    }
    if (gateways.isEmpty()) throw unreachable(file + " names no gateway");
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
