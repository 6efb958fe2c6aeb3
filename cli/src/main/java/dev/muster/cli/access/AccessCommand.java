package dev.muster.cli.access;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.unreachable;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.api.v1.RevokeCredentialRequest;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "access",
    description = "Make, list and revoke the credentials with which users reach the cluster.",
    subcommands = {
      AccessCreateCommand.class,
      AccessCommand.Ls.class,
      AccessUpdateCommand.class,
      AccessRenewCommand.class,
      AccessCommand.Revoke.class,
      AccessCommand.Recover.class
    },
    footer = {
      "  muster access create ada --role admin",
      "  muster access ls",
      "  muster access revoke ada"
    })
final class AccessCommand extends BaseCommand {
  @Command(
      name = "ls",
      description = "List the credentials.",
      footer = {"  muster access ls", "  muster access ls --json"})
  static final class Ls extends BaseClientCommand {
    @Override
    protected void execute() {

      var response =
          gateway().get(ApiRoute.LIST_CREDENTIALS, ListCredentialsResponse.getDefaultInstance());
      print(response, this::table);
    }

    private String table(ListCredentialsResponse response) {
      return new TextTable<>(response.getCredentialsList())
          .column("NAME", Credential::getName)
          .column("ROLE", Credential::getRole)
          .column("STACKS", it -> String.join(",", it.getStacksList()))
          .column("GRANTS", it -> String.join(" ", it.getGrantsList()))
          .column("EXPIRES", it -> it.hasExpireTime() ? HumanFormat.time(it.getExpireTime()) : "")
          .column("NOTE", this::note)
          .toString();
    }

    private String note(Credential credential) {
      if (credential.hasRevokeTime())
        return "on each manager; copies from before %s are revoked"
            .formatted(HumanFormat.time(credential.getRevokeTime()));
      if (credential.getFounder()) return "on each manager";
      if (ProtoTimes.instant(credential.getExpireTime()).isBefore(environment.now()))
        return "expired";
      String created = HumanFormat.time(credential.getCreateTime());
      return "made by " + credential.getCreator() + " at " + created;
    }
  }

  @Command(
      name = "revoke",
      description = {
        "End a credential on every gateway, and with it its open streams.",
        "For `admin`, that ends every present copy. `muster access recover` then makes a new one."
      },
      footer = "  muster access revoke ada")
  static final class Revoke extends BaseClientCommand {
    @Parameters(
        paramLabel = "NAME",
        converter = NonBlank.class,
        description = "The credential's name.")
    private String name = "";

    @Option(names = "--force", description = "Even if it is the one that this command uses.")
    private boolean force;

    @Override
    protected void execute() {
      var request = RevokeCredentialRequest.newBuilder().setName(name).setForce(force).build();
      var response =
          gateway().call(ApiRoute.REVOKE_CREDENTIAL, request, Credential.getDefaultInstance());
      String admin = "Revoked every copy of admin. Run `muster access recover` on each manager.";
      print(response, it -> it.getFounder() ? admin : "Revoked " + it.getName() + ".");
    }
  }

  @Command(
      name = "recover",
      description = {
        "Give this manager's home a new `admin` credential, from the authority's key that lies there.",
        "It calls no gateway, and so works when every other credential is lost."
      },
      footer = "  muster access recover")
  static final class Recover extends BaseCommand implements Runnable {
    @Override
    public void run() {
      Path tls = environment.home().resolve("tls");
      try {
        var authority = Keyring.read(new KeyFolder(tls)).serving();
        String admin = CertificateAuthority.BUILT_IN_ADMIN;
        Pem.write(authority.issue(CertificateRole.ADMIN, admin, List.of()), tls, admin);
      } catch (NoSuchFileException e) {
        throw unreachable("this is not a manager's home: " + e.getFile() + " is missing");
      } catch (IOException e) {
        throw failure("cannot make a credential in " + tls + ": " + e.getMessage());
      }
      environment.printErr("Made a new admin credential in " + tls + ".");
    }
  }
}
