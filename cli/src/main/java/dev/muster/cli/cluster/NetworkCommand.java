package dev.muster.cli.cluster;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.CreateNetworkRequest;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.RemoveNetworkRequest;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.change.BaseChangeCommand;
import dev.muster.cli.client.ArgumentConverters.Count;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import java.util.LinkedHashMap;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "network",
    description = "List networks, and make those that several stacks share.",
    subcommands = {
      NetworkCommand.Create.class,
      NetworkCommand.Ls.class,
      NetworkCommand.Rm.class,
      NetworkSettingsCommand.class
    },
    footer = {"  muster network create proxy", "  muster network ls"})
final class NetworkCommand extends BaseCommand {
  @Command(
      name = "create",
      description = "Make a network that stacks can declare as external.",
      footer = {
        "  muster network create proxy",
        "  muster network create --internal --subnet 10.20.0.0/24 data"
      })
  static final class Create extends BaseClientCommand {
    @Parameters(paramLabel = "NAME", converter = NonBlank.class, description = "Its whole name.")
    private String name = "";

    @Option(
        names = "--subnet",
        paramLabel = "RANGE",
        description = "Default: a free one from the cluster's pool.")
    private String subnet = "";

    @Option(
        names = "--mtu",
        paramLabel = "BYTES",
        converter = Count.class,
        description = "The largest packet between its tasks. Default: the cluster's.")
    private int mtu;

    @Option(names = "--internal", description = "No route to the outside.")
    private boolean internal;

    @Option(names = "--attachable", description = "Let `docker run --network` join it.")
    private boolean attachable;

    @Option(
        names = "--label",
        paramLabel = "NAME=VALUE",
        mapFallbackValue = "",
        description = "Repeatable.")
    private Map<String, String> labels = new LinkedHashMap<>();

    @Override
    protected void execute() {
      var request =
          CreateNetworkRequest.newBuilder()
              .setName(name)
              .setSubnet(subnet)
              .setInternal(internal)
              .setAttachable(attachable)
              .setMtu(mtu)
              .putAllLabels(labels)
              .build();
      var response = gateway().call(ApiRoute.CREATE_NETWORK, request, Network.getDefaultInstance());
      print(response, network -> name + ": " + network.getSubnet());
    }
  }

  @Command(
      name = "ls",
      description = "List networks, with their free addresses and their users.",
      footer = "  muster network ls")
  static final class Ls extends BaseClientCommand {
    @Override
    protected void execute() {
      var response =
          gateway().get(ApiRoute.LIST_NETWORKS, ListNetworksResponse.getDefaultInstance());
      print(response, Ls::table);
    }

    private static String table(ListNetworksResponse response) {
      return new TextTable<>(response.getNetworksList())
          .column("NETWORK", network -> network.getSpec().getName())
          .column("STACK", Network::getStack)
          .column("SUBNET", Network::getSubnet)
          .column("FREE", it -> it.getConfinedTo().isEmpty() ? it.getFreeAddresses() : "")
          .column("SCOPE", Ls::scope)
          .column("SERVICES", network -> String.join(", ", network.getServicesList()))
          .toString();
    }

    private static String scope(Network network) {
      String node = network.getConfinedTo();
      return (node.isEmpty() ? "cluster" : node + " only")
          + (network.getSpec().getInternal() ? ", internal" : "");
    }
  }

  @Command(
      name = "rm",
      description = "Remove a network that no service uses.",
      footer = "  muster network rm proxy")
  static final class Rm extends BaseChangeCommand {
    @Parameters(paramLabel = "NAME", converter = NonBlank.class, description = "Its whole name.")
    private String name = "";

    @Override
    protected ChangeResponse change() {
      return submit(
          ApiRoute.REMOVE_NETWORK, RemoveNetworkRequest.newBuilder().setName(name).build());
    }
  }
}
