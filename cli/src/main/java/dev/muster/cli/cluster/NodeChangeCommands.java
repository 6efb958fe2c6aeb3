package dev.muster.cli.cluster;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Availability.AVAILABILITY_UNSPECIFIED;
import static dev.muster.api.v1.NodeRole.NODE_ROLE_MANAGER;
import static dev.muster.api.v1.NodeRole.NODE_ROLE_WORKER;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.Availability;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RebalanceRequest;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.cli.change.BaseChangeCommand;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.format.ChangeFormatter;
import dev.muster.cli.format.HumanFormat;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code muster node} that change nodes, and wait for tasks to move. */
final class NodeChangeCommands {
  private NodeChangeCommands() {}

  /** The base of the commands that change a single node. */
  abstract static class SingleNodeCommand extends BaseChangeCommand {
    @Parameters(paramLabel = "NODE", converter = NonBlank.class, description = "Its name or id.")
    String node = "";

    private final String summary;

    SingleNodeCommand(String summary) {
      this.summary = summary;
    }

    final ChangeResponse update(UpdateNodeRequest.Builder request) {
      return submit(ApiRoute.UPDATE_NODE, request.setNode(node).build());
    }

    @Override
    protected final List<String> describe(ChangeResponse change) {
      return Stream.concat(Stream.of(node + ": " + summary), ChangeFormatter.details(change))
          .toList();
    }
  }

  @Command(
      name = "update",
      description = {
        "Change a node's labels or availability.",
        "Tasks move if it no longer fits them."
      },
      footer = {
        "  muster node update --label-add ssd=true web2",
        "  muster node update --availability active web2"
      })
  static final class Update extends SingleNodeCommand {
    @Option(
        names = "--label-add",
        paramLabel = "NAME=VALUE",
        mapFallbackValue = "",
        description = "For constraints on node.labels.NAME. Repeatable.")
    private Map<String, String> added = new LinkedHashMap<>();

    @Option(names = "--label-rm", paramLabel = "NAME", description = "Repeatable.")
    private List<String> removed = new ArrayList<>();

    @Option(
        names = "--availability",
        paramLabel = "WORD",
        converter = AvailabilityConverter.class,
        description = "active; pause, to take no new tasks; or drain.")
    private Availability availability = AVAILABILITY_UNSPECIFIED;

    @Option(
        names = "--remove-kept",
        description =
            "Have the containers removed that a restore has kept there, knowing nothing of them.")
    private boolean removeKept;

    Update() {
      super("updated");
    }

    @Override
    protected ChangeResponse change() {
      if (added.isEmpty()
          && removed.isEmpty()
          && availability == AVAILABILITY_UNSPECIFIED
          && !removeKept)
        throw usageError("give --label-add, --label-rm, --availability or --remove-kept");
      return update(
          UpdateNodeRequest.newBuilder()
              .putAllAddLabels(added)
              .addAllRemoveLabels(removed)
              .setAvailability(availability)
              .setRemoveKept(removeKept));
    }
  }

  @Command(
      name = "drain",
      description = {
        "Move every task off a node, starting each replacement first where that is safe.",
        "Undo it with `muster node update --availability active`."
      },
      footer = {"  muster node drain web2", "  muster node drain --move-data web2"})
  static final class Drain extends SingleNodeCommand {
    @Option(
        names = "--move-data",
        description = "Move the tasks' volumes too, as `muster volume move` does.")
    private boolean moveData;

    Drain() {
      super("draining");
    }

    @Override
    protected ChangeResponse change() {
      return update(
          UpdateNodeRequest.newBuilder().setAvailability(AVAILABILITY_DRAIN).setMoveData(moveData));
    }
  }

  @Command(
      name = "promote",
      description = {
        "Make a worker a manager, with a copy of the ledger and the cluster's keys.",
        "Its tasks are not touched."
      },
      footer = "  muster node promote web2")
  static final class Promote extends SingleNodeCommand {
    Promote() {
      super("a manager");
    }

    @Override
    protected ChangeResponse change() {
      return update(UpdateNodeRequest.newBuilder().setRole(NODE_ROLE_MANAGER));
    }
  }

  @Command(
      name = "demote",
      description = {
        "Make a manager a worker, whether it is up or not.",
        "Refused if the other managers would have no quorum."
      },
      footer = "  muster node demote web2")
  static final class Demote extends SingleNodeCommand {
    Demote() {
      super("a worker");
    }

    @Override
    protected ChangeResponse change() {
      return update(UpdateNodeRequest.newBuilder().setRole(NODE_ROLE_WORKER));
    }
  }

  @Command(
      name = "rm",
      description = {
        "Remove a node, and lock it out.",
        "When its agent hears of this, it removes the cluster's containers and networks, and ends."
      },
      footer = {"  muster node drain web2 && muster node rm web2"})
  static final class Rm extends SingleNodeCommand {
    @Option(names = "--force", description = "Also if it is up and has tasks.")
    private boolean force;

    Rm() {
      super("removed");
    }

    @Override
    protected ChangeResponse change() {
      return submit(
          ApiRoute.REMOVE_NODE,
          RemoveNodeRequest.newBuilder().setNode(node).setForce(force).build());
    }
  }

  @Command(
      name = "rebalance",
      description = {
        "Even out the nodes, as after one has joined or returned.",
        "Tasks move as in a drain. Those with data stay."
      },
      footer = {"  muster node rebalance --dry-run", "  muster node rebalance"})
  static final class Rebalance extends BaseChangeCommand {
    @Option(names = "--dry-run", description = "Only show what would move.")
    private boolean dryRun;

    @Override
    protected ChangeResponse change() {
      return submit(ApiRoute.REBALANCE, RebalanceRequest.newBuilder().setDryRun(dryRun).build());
    }

    @Override
    protected List<String> describe(ChangeResponse change) {
      return change.getChangesCount() == 0
          ? List.of("nothing to move")
          : ChangeFormatter.details(change).toList();
    }
  }

  static final class AvailabilityConverter implements ITypeConverter<Availability> {
    @Override
    public Availability convert(String text) {
      return Stream.of(AVAILABILITY_ACTIVE, AVAILABILITY_PAUSE, AVAILABILITY_DRAIN)
          .filter(candidate -> HumanFormat.of(candidate).equals(text))
          .findFirst()
          .orElseThrow(() -> ArgumentConverters.expected("active, pause or drain", text));
    }
  }
}
