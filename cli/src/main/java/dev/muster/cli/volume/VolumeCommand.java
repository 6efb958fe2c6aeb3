package dev.muster.cli.volume;

import static dev.muster.cli.CommandException.usageError;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.CancelVolumeMoveRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ListVolumesRequest;
import dev.muster.api.v1.ListVolumesResponse;
import dev.muster.api.v1.MoveVolumesRequest;
import dev.muster.api.v1.RemoveVolumeRequest;
import dev.muster.api.v1.Volume;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.change.BaseChangeCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.SlotName;
import dev.muster.cli.format.ChangeFormatter;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.CpuAndMemoryFormat;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "volume",
    description = "List, remove, export, import and move the services' volumes.",
    subcommands = {
      VolumeCommand.Ls.class,
      VolumeCommand.Rm.class,
      VolumeExportCommand.class,
      VolumeImportCommand.class,
      VolumeCommand.Move.class
    },
    footer = {"  muster volume ls", "  muster volume move shop_db.1 web2"})
final class VolumeCommand extends BaseCommand {
  @Command(
      name = "ls",
      description = "List the volumes on all nodes, with their sizes and owners.",
      footer = {"  muster volume ls", "  muster volume ls --orphans --node web1"})
  static final class Ls extends BaseClientCommand {
    @Option(
        names = "--node",
        paramLabel = "NODE",
        converter = NonBlank.class,
        description = "Only this node's.")
    private String node = "";

    @Option(
        names = "--orphans",
        description = "Only those that no service would use, and stale copies.")
    private boolean orphans;

    @Option(names = "--no-sizes", description = "Do not measure them, which is faster.")
    private boolean noSizes;

    @Override
    protected void execute() {
      var request =
          ListVolumesRequest.newBuilder()
              .setNode(node)
              .setOrphans(orphans)
              .setNoSizes(noSizes)
              .build();
      ListVolumesResponse response =
          gateway().call(ApiRoute.LIST_VOLUMES, request, ListVolumesResponse.getDefaultInstance());
      response.getWarningsList().forEach(warning -> environment.printErr("warning: " + warning));
      print(response, Ls::table);
    }

    private static String table(ListVolumesResponse response) {
      return new TextTable<>(response.getVolumesList())
          .column("NAME", Volume::getName)
          .column("NODE", Volume::getNode)
          .column(
              "SIZE",
              volume ->
                  volume.hasSizeBytes() ? CpuAndMemoryFormat.bytes(volume.getSizeBytes()) : "-")
          .column(
              "STATE",
              volume ->
                  HumanFormat.of(volume.getState()) + (volume.getExternal() ? ", external" : ""))
          .column(
              "OWNER",
              volume ->
                  volume.getOwnersCount() == 0 ? "-" : String.join(", ", volume.getOwnersList()))
          .column(
              "NOTE",
              volume ->
                  Stream.of(volume.getDetail(), volume.getCaution())
                      .filter(note -> !note.isEmpty())
                      .collect(joining("; ")))
          .toString();
    }
  }

  @Command(
      name = "rm",
      description = "Delete a volume and its data. One that is in use is never deleted.",
      footer = "  muster volume rm --node web1 shop_data")
  static final class Rm extends BaseClientCommand {
    @Parameters(paramLabel = "VOLUME", converter = NonBlank.class, description = "Its whole name.")
    private String name = "";

    @Mixin private final VolumeNodeOption node = new VolumeNodeOption();

    @Option(
        names = "--force",
        description = "Also if a service keeps it, or it may be the last copy of its data.")
    private boolean force;

    @Override
    protected void execute() {
      var request =
          RemoveVolumeRequest.newBuilder()
              .setName(name)
              .setNode(node.name())
              .setForce(force)
              .build();
      print(
          gateway().call(ApiRoute.REMOVE_VOLUME, request, Volume.getDefaultInstance()),
          volume -> volume.getName() + ": removed from " + volume.getNode());
    }
  }

  @Command(
      name = "move",
      description = {
        "Move a slot to another node, with its volumes and the slots that share them.",
        "It copies while the task runs, stops it, copies the rest, verifies, and starts it there.",
        "The old copy stays until you remove it."
      },
      footer = {"  muster volume move shop_db.1 web2", "  muster volume move --cancel shop_db.1"})
  static final class Move extends BaseChangeCommand {
    @Parameters(
        index = "0",
        paramLabel = "SERVICE.SLOT",
        description = "The service's whole name, and the slot's number.")
    private String slot = "";

    @Parameters(
        index = "1",
        arity = "0..1",
        paramLabel = "NODE",
        converter = NonBlank.class,
        description = "Where it goes.")
    private String node = "";

    @Option(names = "--cancel", description = "End the slot's move, and leave it where it was.")
    private boolean cancel;

    @Override
    protected ChangeResponse change() {
      SlotName name = SlotName.parse(slot);
      if (cancel != node.isEmpty())
        throw usageError("give either the NODE to move to, or --cancel");
      if (cancel)
        return submit(
            ApiRoute.CANCEL_VOLUME_MOVE,
            CancelVolumeMoveRequest.newBuilder()
                .setService(name.service())
                .setSlot(name.number())
                .build());
      return submit(
          ApiRoute.MOVE_VOLUMES,
          MoveVolumesRequest.newBuilder()
              .setService(name.service())
              .setSlot(name.number())
              .setNode(node)
              .build());
    }

    @Override
    protected List<String> describe(ChangeResponse change) {
      List<String> details = ChangeFormatter.details(change).toList();
      return details.isEmpty() && !cancel
          ? List.of(slot + ": its data is on " + node + " already")
          : details;
    }
  }
}
