package dev.muster.cli.access;

import static dev.muster.cli.CommandException.failure;

import dev.muster.api.v1.IssuedCredential;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.CredentialVariable;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.cluster.DockerContexts;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.util.stream.Stream;

/** Brings the credential that commands use up to date with the cluster's authorities. */
public record CredentialRenewer(CommandEnvironment environment) {
  public IssuedCredential renew() {
    var gateway = new GatewayClient(environment, warning -> {});
    var issued = gateway.get(ApiRoute.GET_OWN_CREDENTIAL, IssuedCredential.getDefaultInstance());
    var keys = new KeyFolder(environment.clientHome().resolve("tls"));
    try {
      keys.writeTrusted(Pem.certificates(issued.getAuthority()));
      Pem.write(Pem.certificates(issued.getCertificate()).get(0), keys.path(), "user");
    } catch (IOException | GeneralSecurityException e) {
      throw failure("cannot write the credential in " + keys.path() + ": " + e);
    }
    refreshDockerContexts();
    // The cluster counts a renewal once it is used, and may then retire the old certificate.
    gateway.cluster();
    return issued;
  }

  /**
   * Returns the new value for the {@link CredentialVariable}. It is not used here, so it counts
   * only once it has reached the secret store and a job has made a call with it.
   */
  String renewedVariable() {
    var gateway = new GatewayClient(environment, warning -> {});
    var issued = gateway.get(ApiRoute.GET_OWN_CREDENTIAL, IssuedCredential.getDefaultInstance());
    ClientConfig config = ClientConfig.read(environment);
    Stream<String> gateways =
        Stream.concat(
            Stream.of(config.gateways().get(0).toString()), issued.getGatewaysList().stream());
    return CredentialVariable.encode(
        gateways.distinct().toList(), parse(issued, config.credentials().key()));
  }

  static TlsCredentials parse(IssuedCredential issued, PrivateKey key) {
    try {
      return TlsCredentials.of(
          Pem.certificates(issued.getAuthority()),
          Pem.certificates(issued.getCertificate()).get(0),
          key);
    } catch (GeneralSecurityException e) {
      throw failure("the gateway has sent a certificate that cannot be read: " + e.getMessage());
    }
  }

  /** A failure is only a warning, since the credential itself works. */
  public void refreshDockerContexts() {
    try {
      new DockerContexts(environment).refresh();
    } catch (IOException | CommandException e) {
      environment.printErr("warning: your Docker contexts were not updated: " + e.getMessage());
    }
  }
}
