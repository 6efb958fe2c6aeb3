package dev.muster.cli.cluster;

import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.AdmitNodeRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetNodeRequest;
import dev.muster.api.v1.Node;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.cli.host.NodeAddCommand;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "node",
    description = "Look at the cluster's nodes, and change them.",
    subcommands = {
      NodeCommand.Ls.class,
      NodeCommand.Inspect.class,
      NodeAddCommand.class,
      NodeChangeCommands.Update.class,
      NodeChangeCommands.Drain.class,
      NodeMaintenanceCommand.class,
      NodeChangeCommands.Rebalance.class,
      NodeChangeCommands.Promote.class,
      NodeChangeCommands.Demote.class,
      NodeCommand.Admit.class,
      NodeChangeCommands.Rm.class
    },
    footer = {
      "  muster node ls",
      "  muster node add root@192.0.2.11",
      "  muster node update --label-add ssd=true web2",
      "  muster node drain web2"
    })
final class NodeCommand extends BaseCommand {
  @Command(
      name = "ls",
      description = "List nodes, with the reason for any that is not ready.",
      footer = {"  muster node ls", "  muster node ls --json"})
  static final class Ls extends BaseClientCommand {
    @Override
    protected void execute() {
      Cluster cluster = gateway().cluster();
      print(cluster, Ls::table);
      cluster.getWarningsList().forEach(warning -> environment.printErr("warning: " + warning));
    }

    private static String table(Cluster cluster) {
      return new TextTable<>(cluster.getNodesList())
          .column("NODE", Node::getName)
          .column("ROLE", Ls::role)
          .column("STATE", Ls::state)
          .column("AVAILABILITY", Ls::availability)
          .column("ADDRESS", Node::getAddress)
          .column("TASKS", Node::getTasks)
          .column("INGRESS", node -> node.getKernelIngress() ? "kernel" : "proxy")
          .column("PLATFORM", Node::getPlatform)
          .column("ENGINE", Node::getEngineVersion)
          .column("REASON", Ls::reason)
          .toString();
    }

    private static String availability(Node node) {
      if (!node.hasMaintenance()) return HumanFormat.of(node.getAvailability());
      return node.getMaintenance().getHold() ? "maintenance (held)" : "maintenance";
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
      return Stream.concat(node.getUnencryptedList().stream(), Stream.of(networkOrRestore(node)))
          .filter(text -> !text.isEmpty())
          .collect(joining("; "));
    }

    private static String networkOrRestore(Node node) {
      if (!node.getNetworkObstacle().isEmpty())
        return "it cannot join networks: " + node.getNetworkObstacle();
      if (node.getBlockedCount() > 0) return String.join("; ", node.getBlockedList());
      return node.getKeptContainersCount() == 0
          ? ""
          : "kept since a restore: " + String.join(", ", node.getKeptContainersList());
    }

    private static String state(Node node) {
      if (node.getDown()) return node.hasMaintenance() && node.getTasks() == 0 ? "offline" : "down";
      return node.getReady() ? "ready" : "not ready";
    }
  }

  @Command(
      name = "inspect",
      description = "Print all that is known of a node, as JSON.",
      footer = "  muster node inspect web2")
  static final class Inspect extends BaseClientCommand {
    @Parameters(paramLabel = "NODE", converter = NonBlank.class, description = "Its name or id.")
    private String node = "";

    @Override
    protected void execute() {
      var request = GetNodeRequest.newBuilder().setNode(node).build();
      Node found = gateway().call(ApiRoute.GET_NODE, request, Node.getDefaultInstance());
      print(found, RestJson::printIndented);
    }
  }

  @Command(
      name = "admit",
      description =
          "After a restore, let in a node that joined after the backup. `muster node ls` names those that wait.",
      footer = "  muster node admit web4")
  static final class Admit extends BaseClientCommand {
    @Parameters(paramLabel = "NODE", converter = NonBlank.class, description = "Its name or id.")
    private String node = "";

    @Override
    protected void execute() {
      var request = AdmitNodeRequest.newBuilder().setNode(node).build();
      print(
          gateway().call(ApiRoute.ADMIT_NODE, request, ChangeResponse.getDefaultInstance()),
          admitted ->
              "Admitted " + node + ". `muster node ls` shows it once its agent has connected.");
    }
  }
}
