package dev.muster.cli.cluster;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.CreateNetworkRequest;
import dev.muster.api.v1.ListNetworksRequest;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.RemoveNetworkRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.change.ChangeCommand;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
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
    subcommands = {NetworkCommand.Create.class, NetworkCommand.Ls.class, NetworkCommand.Rm.class},
    footerHeading = "%nExamples:%n",
    footer = {"  muster network create proxy", "  muster network ls"})
final class NetworkCommand {
  @Command(
      name = "create",
      description = "Make a network that stacks can declare as external.",
      footer = {
        "  muster network create proxy",
        "  muster network create --internal --subnet 10.20.0.0/24 data"
      })
  static final class Create extends ClientCommand {
    @Parameters(
        paramLabel = "NAME",
        converter = ArgumentConverters.Name.class,
        description = "Its whole name.")
    private String name = "";

    @Option(
        names = "--subnet",
        paramLabel = "RANGE",
        description = "Default: a free one from the cluster's pool.")
    private String subnet = "";

    @Option(
        names = "--mtu",
        paramLabel = "BYTES",
        converter = ArgumentConverters.Count.class,
        description = "The largest packet between its tasks. Default: the cluster's.")
    private int mtu;

    @Option(names = "--internal", description = "No route to the outside.")
    private boolean internal;

    @Option(
        names = "--label",
        paramLabel = "NAME=VALUE",
        mapFallbackValue = "",
        description = "Repeatable.")
    private Map<String, String> labels = new LinkedHashMap<>();

    Create(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      var request =
          CreateNetworkRequest.newBuilder()
              .setName(name)
              .setSubnet(subnet)
              .setInternal(internal)
              .setMtu(mtu)
              .putAllLabels(labels)
              .build();
      print(
          gateway.call(ApiRoute.CREATE_NETWORK, request, Network.getDefaultInstance()),
          network -> name + ": " + network.getSubnet());
    }
  }

  @Command(
      name = "ls",
      description = "List networks, with their free addresses and their users.",
      footer = "  muster network ls")
  static final class Ls extends ClientCommand {
    Ls(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      print(
          gateway.call(
              ApiRoute.LIST_NETWORKS,
              ListNetworksRequest.getDefaultInstance(),
              ListNetworksResponse.getDefaultInstance()),
          Ls::table);
    }

    private static String table(ListNetworksResponse response) {
      var table = new TextTable("NETWORK", "STACK", "SUBNET", "FREE", "SCOPE", "SERVICES");
      for (Network network : response.getNetworksList()) {
        boolean clusterWide = network.getConfinedTo().isEmpty();
        table.add(
            network.getSpec().getName(),
            network.getStack(),
            network.getSubnet(),
            clusterWide ? Integer.toString(network.getFreeAddresses()) : "",
            (clusterWide ? "cluster" : network.getConfinedTo() + " only")
                + (network.getSpec().getInternal() ? ", internal" : ""),
            String.join(", ", network.getServicesList()));
      }
      return table.toString();
    }
  }

  @Command(
      name = "rm",
      description = "Remove a network that no service uses.",
      footer = "  muster network rm proxy")
  static final class Rm extends ChangeCommand {
    @Parameters(
        paramLabel = "NAME",
        converter = ArgumentConverters.Name.class,
        description = "Its whole name.")
    private String name = "";

    Rm(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected ChangeResponse change(GatewayClient gateway) {
      return gateway.call(
          ApiRoute.REMOVE_NETWORK,
          RemoveNetworkRequest.newBuilder().setName(name).build(),
          ChangeResponse.getDefaultInstance());
    }
  }
}
