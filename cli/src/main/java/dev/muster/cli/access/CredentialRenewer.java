package dev.muster.cli.access;

import static dev.muster.cli.CommandException.failure;

import dev.muster.api.v1.IssuedCredential;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.cluster.DockerContexts;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Pem;
import java.io.IOException;
import java.security.GeneralSecurityException;

/** Brings the credential that commands use up to date with the cluster's authorities. */
public record CredentialRenewer(CommandEnvironment environment) {
  public IssuedCredential renew() {
    var gateway = new GatewayClient(environment.home(), warning -> {});
    var issued = gateway.get(ApiRoute.GET_OWN_CREDENTIAL, IssuedCredential.getDefaultInstance());
    var keys = new KeyFolder(environment.home().resolve("tls"));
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

  /** A failure is only a warning, since the credential itself works. */
  public void refreshDockerContexts() {
    try {
      new DockerContexts(environment).refresh();
    } catch (IOException | CommandException e) {
      environment.printErr("warning: your Docker contexts were not updated: " + e.getMessage());
    }
  }
}
