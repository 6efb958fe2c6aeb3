package dev.muster.cli.cluster;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.api.v1.GetNodeRequest;
import dev.muster.api.v1.Node;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "node",
    description = "Look at the cluster's nodes, and change them.",
    subcommands = {
      NodeCommand.Ls.class,
      NodeCommand.Inspect.class,
      NodeChangeCommands.Update.class,
      NodeChangeCommands.Drain.class,
      NodeChangeCommands.Rebalance.class,
      NodeChangeCommands.Promote.class,
      NodeChangeCommands.Demote.class,
      NodeChangeCommands.Rm.class
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster node ls",
      "  muster node update --label-add ssd=true web2",
      "  muster node drain web2"
    })
final class NodeCommand {
  @Command(
      name = "ls",
      description = "List nodes, with the reason for any that is not ready.",
      footer = {"  muster node ls", "  muster node ls --json"})
  static final class Ls extends ClientCommand {
    Ls(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      print(
          gateway.call(
              ApiRoute.GET_CLUSTER,
              GetClusterRequest.getDefaultInstance(),
              Cluster.getDefaultInstance()),
          Ls::table);
    }

    private static String table(Cluster cluster) {
      var table =
          new TextTable(
              "NODE",
              "ROLE",
              "STATE",
              "AVAILABILITY",
              "ADDRESS",
              "TASKS",
              "INGRESS",
              "PLATFORM",
              "ENGINE",
              "REASON");
      for (Node node : cluster.getNodesList()) {

        table.add(
            node.getName(),
            role(node),
            state(node),
            HumanFormat.of(node.getAvailability()),
            node.getAddress(),
            Integer.toString(node.getTasks()),
            node.getKernelIngress() ? "kernel" : "proxy",
            node.getPlatform(),
            node.getEngineVersion(),
            reason(node));
      }
      return table.toString();
    }

    private static String role(Node node) {
      return switch (node.getManagerState()) {
        case MANAGER_STATE_UNSPECIFIED, UNRECOGNIZED -> node.getManager() ? "manager" : "worker";
        case MANAGER_STATE_REACHABLE -> "manager";
        case MANAGER_STATE_LEADER,
            MANAGER_STATE_JOINING,
            MANAGER_STATE_LEAVING,
            MANAGER_STATE_UNREACHABLE ->
            "manager (" + HumanFormat.of(node.getManagerState()) + ")";
      };
    }

    private static String reason(Node node) {
      if (!node.getReady()) return node.getReason();
      if (!node.getNetworkObstacle().isEmpty())
        return "it cannot join networks: " + node.getNetworkObstacle();
      if (node.getBlockedCount() > 0) return String.join("; ", node.getBlockedList());
      return node.getKeptContainersCount() == 0
          ? ""
          : "kept since a restore: " + String.join(", ", node.getKeptContainersList());
    }

    private static String state(Node node) {
      if (node.getDown()) return "down";
      return node.getReady() ? "ready" : "not ready";
    }
  }

  @Command(
      name = "inspect",
      description = "Print all that is known of a node, as JSON.",
      footer = "  muster node inspect web2")
  static final class Inspect extends ClientCommand {
    @Parameters(
        paramLabel = "NODE",
        converter = ArgumentConverters.Name.class,
        description = "Its name or id.")
    private String node = "";

    Inspect(CommandEnvironment environment) {
      super(environment);
    }

    @Override
    protected void run(GatewayClient gateway) {
      print(
          gateway.call(
              ApiRoute.GET_NODE,
              GetNodeRequest.newBuilder().setNode(node).build(),
              Node.getDefaultInstance()),
          RestJson::printIndented);
    }
  }
}
