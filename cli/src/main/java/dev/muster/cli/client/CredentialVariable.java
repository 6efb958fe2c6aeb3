package dev.muster.cli.client;

import static dev.muster.cli.CommandException.unreachable;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.muster.cli.CommandEnvironment;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/**
 * A whole credential as one line of Base64, for a CI system's secret store. It holds the gateways'
 * URLs, and then in PEM the certificate, the trusted authorities and the key.
 */
public final class CredentialVariable {
  public static final String NAME = "MUSTER_CREDENTIAL";

  private CredentialVariable() {}

  /** An empty value counts: a job that lacks its secret must not act as the host's own admin. */
  public static boolean isSet(CommandEnvironment environment) {
    return environment.variables().containsKey(NAME);
  }

  public static String encode(List<String> gateways, TlsCredentials credentials) {
    // The key comes last, so that a value which is cut short anywhere lacks it.
    String text =
        gateways.stream().map(url -> url + "\n").collect(joining())
            + Pem.text(credentials.certificate())
            + Pem.text(credentials.trusted())
            + Pem.text(credentials.key());
    return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
  }

  /** Line breaks, spaces and quotes do no harm. An error never repeats the value. */
  static ClientConfig decode(String value) {
    if (value.isBlank())
      throw unreachable(NAME + " is empty. Give this job the secret, or unset the variable.");
    return parse(value)
        .orElseThrow(
            () ->
                unreachable(
                    NAME
                        + " is cut short, or is not a credential. Set it to the whole line that `muster access create --export` prints."));
  }

  /** Empty if the text is no whole credential. */
  public static Optional<ClientConfig> parse(String value) {
    if (value.isBlank()) return Optional.empty();
    try {
      String text = new String(Base64.getMimeDecoder().decode(value), UTF_8);
      List<X509Certificate> certificates = Pem.certificates(text);
      X509Certificate own = certificates.get(0);
      List<X509Certificate> trusted = certificates.subList(1, certificates.size());
      if (trusted.stream().noneMatch(authority -> Pem.isSignedBy(own, authority)))
        throw new GeneralSecurityException("it lacks its authority");
      var credentials = TlsCredentials.of(trusted, own, Pem.privateKeys(text).get(0));
      List<String> urls = text.lines().takeWhile(line -> !line.startsWith("-----")).toList();
      return Optional.of(
          new ClientConfig(ClientConfig.gateways(urls, NAME), credentials, Optional.empty()));
    } catch (GeneralSecurityException | IllegalArgumentException damaged) {
      return Optional.empty();
    }
  }
}
