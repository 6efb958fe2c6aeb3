package dev.muster.cli.cluster;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.HomeLocator;
import dev.muster.cli.SavedClusters;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.CredentialVariable;
import dev.muster.cli.format.TextTable;
import dev.muster.trust.CertificateIdentity;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "cluster",
    description = "Keep credentials for several clusters, and switch between them.",
    subcommands = {
      ClusterCommand.Ls.class,
      ClusterCommand.Use.class,
      ClusterCommand.Add.class,
      ClusterCommand.Rm.class
    },
    footer = {
      "  muster cluster ls",
      "  muster cluster use prod",
      "  MUSTER_CLUSTER=staging muster ls"
    })
final class ClusterCommand extends BaseCommand {
  @Command(
      name = "ls",
      description = "List the clusters, and mark the one in use. It calls none of them.",
      footer = "  muster cluster ls")
  static final class Ls extends BaseCommand implements Runnable {
    private record Row(String name, String gateway, String credential) {}

    @Override
    public void run() {
      HomeLocator homes = environment.homes();
      List<Row> rows = new ArrayList<>();
      if (Files.exists(homes.nodeHome().resolve("gateways")))
        rows.add(row(SavedClusters.LOCAL, homes.nodeHome()));
      for (String name : homes.saved().names()) rows.add(row(name, homes.saved().home(name)));
      String inUse =
          CredentialVariable.isSet(environment)
              ? ""
              : homes.savedClusterInUse().orElse(SavedClusters.LOCAL);
      environment.print(
          new TextTable<>(rows)
              .column("CLUSTER", Row::name)
              .column("IN USE", row -> row.name().equals(inUse) ? "*" : "")
              .column("GATEWAY", Row::gateway)
              .column("CREDENTIAL", Row::credential)
              .toString());
    }

    private static Row row(String name, Path home) {
      try {
        ClientConfig config = ClientConfig.read(home);
        CertificateIdentity holder = config.credentials().identity();
        return new Row(
            name,
            config.gateways().get(0).getAuthority(),
            holder.name() + " (" + holder.role().displayName() + ")");
      } catch (CommandException unusable) {
        return new Row(name, "", unusable.getMessage());
      }
    }
  }

  @Command(
      name = "use",
      description = "Send your commands to this cluster, in every shell.",
      footer = {"  muster cluster use prod", "  muster cluster use local"})
  static final class Use extends BaseCommand implements Runnable {
    @Parameters(paramLabel = "NAME", description = "A saved cluster, or local for this host's own.")
    private String name = "";

    @Override
    public void run() {
      Optional<String> variable = environment.homes().overridingVariable();
      if (variable.isPresent())
        throw usageError(variable.get() + " is set, and would win. Unset it first.");
      environment.homes().saved().use(name);
      environment.printErr("Commands now use " + name + ".");
    }
  }

  @Command(
      name = "add",
      description =
          "Save a credential under a name. It reads the line from `muster access create --export` on standard input.",
      footer =
          "  ssh root@web1 muster access create ada --role admin --export | muster cluster add prod")
  static final class Add extends BaseCommand implements Runnable {
    @Parameters(
        paramLabel = "NAME",
        converter = SavedClusters.NewName.class,
        description = "What to call the cluster here.")
    private String name = "";

    @Override
    public void run() {
      SavedClusters saved = environment.homes().saved();
      if (saved.has(name))
        throw failure("a cluster is saved as " + name + ". Pick another name, or remove that one.");
      ClientConfig credential =
          CredentialVariable.parse(environment.readSecret("Credential: "))
              .orElseThrow(
                  () ->
                      usageError(
                          "the input is not the whole line that `muster access create --export` prints"));
      saved.save(name, credential);
      environment.printErr("Saved. Switch to it with: muster cluster use " + name);
    }
  }

  @Command(
      name = "rm",
      description = "Delete your copy of a cluster's credential. The cluster does not change.",
      footer = "  muster cluster rm staging")
  static final class Rm extends BaseCommand implements Runnable {
    @Parameters(paramLabel = "NAME", description = "A saved cluster.")
    private String name = "";

    @Override
    public void run() {
      environment.homes().saved().remove(name);
      environment.printErr(
          "Removed " + name + ". Copies of its credential work until `muster access revoke`.");
    }
  }
}
