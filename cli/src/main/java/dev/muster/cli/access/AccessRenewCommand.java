package dev.muster.cli.access;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.IssuedCredential;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.CredentialVariable;
import picocli.CommandLine.Command;

@Command(
    name = "renew",
    description = {
      "Carry this credential over to the cluster's new authority, during `muster ca rotate`.",
      "It keeps its key, its role and its expiry. Your Docker contexts that hold it are updated too.",
      "With MUSTER_CREDENTIAL set, it prints that variable's new value."
    },
    footer = "  MUSTER_HOME=./ada muster access renew")
final class AccessRenewCommand extends BaseClientCommand {
  @Override
  protected void execute() {
    if (CredentialVariable.isSet(environment)) {
      if (json) throw usageError("this prints the new MUSTER_CREDENTIAL, which is not JSON");
      environment.print(new CredentialRenewer(environment).renewedVariable());
      environment.printErr("Store this as MUSTER_CREDENTIAL. It counts once it has been used.");
      return;
    }
    IssuedCredential issued = new CredentialRenewer(environment).renew();
    print(
        issued,
        it ->
            "The credential "
                + it.getCredential().getName()
                + " has its newest certificate. If a rotation is under way, run this again when it has finished.");
  }
}
