package dev.muster.cli.access;

import dev.muster.api.v1.IssuedCredential;
import dev.muster.cli.client.BaseClientCommand;
import picocli.CommandLine.Command;

@Command(
    name = "renew",
    description = {
      "Carry this credential over to the cluster's new authority, during `muster ca rotate`.",
      "It keeps its key, its role and its expiry. Your Docker contexts that hold it are updated too."
    },
    footer = "  MUSTER_HOME=./ada muster access renew")
final class AccessRenewCommand extends BaseClientCommand {
  @Override
  protected void execute() {
    IssuedCredential issued = new CredentialRenewer(environment).renew();
    print(issued, it -> "The credential " + it.getCredential().getName() + " is up to date.");
  }
}
