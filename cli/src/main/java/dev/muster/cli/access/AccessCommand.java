package dev.muster.cli.access;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.ListCredentialsRequest;
import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.api.v1.RevokeCredentialRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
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
      AccessCommand.Revoke.class,
      AccessCommand.Recover.class
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster access create ada --role admin",
      "  muster access ls",
      "  muster access revoke ada"
    })
final class AccessCommand {
  @Command(
      name = "ls",
      description = "List the credentials.",
      footer = {"  muster access ls", "  muster access ls --json"})
  static final class Ls extends ClientCommand {
    Ls(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      var request = ListCredentialsRequest.getDefaultInstance();
      print(
          gateway.call(
              ApiRoute.LIST_CREDENTIALS, request, ListCredentialsResponse.getDefaultInstance()),
          this::table);
    }

    private String table(ListCredentialsResponse response) {
      var table = new TextTable("NAME", "ROLE", "EXPIRES", "NOTE");
      for (Credential credential : response.getCredentialsList()) {
        String expiry =
            credential.hasExpireTime() ? HumanFormat.time(credential.getExpireTime()) : "";
        table.add(credential.getName(), credential.getRole(), expiry, note(credential));
      }
      return table.toString();
    }

    private String note(Credential credential) {
      if (credential.hasRevokeTime())
        return "on each manager; copies from before %s are revoked"
            .formatted(HumanFormat.time(credential.getRevokeTime()));
      if (credential.getFounder()) return "on each manager";
      return ProtoTimes.instant(credential.getExpireTime()).isBefore(environment.clock().instant())
          ? "expired"
          : "made by "
              + credential.getCreator()
              + " at "
              + HumanFormat.time(credential.getCreateTime());
    }
  }

  @Command(
      name = "revoke",
      description = {
        "End a credential on every gateway, and with it its open streams.",
        "For `admin`, that ends every present copy. `muster access recover` then makes a new one."
      },
      footer = "  muster access revoke ada")
  static final class Revoke extends ClientCommand {
    @Parameters(
        paramLabel = "NAME",
        converter = ArgumentConverters.Name.class,
        description = "The credential's name.")
    private String name = "";

    @Option(names = "--force", description = "Even if it is the one that this command uses.")
    private boolean force;

    Revoke(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      var request = RevokeCredentialRequest.newBuilder().setName(name).setForce(force).build();
      print(
          gateway.call(ApiRoute.REVOKE_CREDENTIAL, request, Credential.getDefaultInstance()),
          revoked ->
              revoked.getFounder()
                  ? "Revoked every copy of admin. Run `muster access recover` on each manager."
                  : "Revoked " + revoked.getName() + ".");
    }
  }

  @Command(
      name = "recover",
      description = {
        "Give this manager's home a new `admin` credential, from the authority's key that lies there.",
        "It calls no gateway, and so works when every other credential is lost."
      },
      footerHeading = "%nExamples:%n",
      footer = "  muster access recover")
  static final class Recover implements Runnable {
    private final CommandEnvironment environment;

    Recover(CommandEnvironment environment) {
      this.environment = environment;
    }

    @Override
    public void run() {
      Path tls = environment.folder("MUSTER_HOME", ".muster").resolve("tls");
      try {
        var authority = new CertificateAuthority(TlsCredentials.read(tls, "ca"));
        Pem.write(
            authority.issue(CertificateRole.ADMIN, CertificateAuthority.BUILT_IN_ADMIN, List.of()),
            tls,
            CertificateAuthority.BUILT_IN_ADMIN);
      } catch (NoSuchFileException e) {
        throw new CommandException(
            ExitCode.UNREACHABLE, "this is not a manager's home: " + e.getFile() + " is missing");
      } catch (IOException e) {
        throw new CommandException(
            ExitCode.FAILED, "cannot make a credential in " + tls + ": " + e);
      }
      environment.printErr("Made a new admin credential in " + tls + ".");
    }
  }
}
