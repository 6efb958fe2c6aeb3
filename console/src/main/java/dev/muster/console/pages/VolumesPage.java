package dev.muster.console.pages;

import com.google.common.collect.Lists;
import dev.muster.api.v1.ListVolumesResponse;
import dev.muster.api.v1.Volume;
import dev.muster.api.v1.VolumeMove;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.client.NodeQueryResult;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.PagedList;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.ProtoTimes;
import java.util.List;

/** The volumes on all nodes, and the moves of them that are under way. */
public record VolumesPage(
    Heading heading, NodeQueryResult<ListVolumesResponse> found, PagedList volumes, Table moves)
    implements Page {
  static VolumesPage read(PageContext context, ClusterReader cluster) {
    if (!context.may(ApiRoute.LIST_VOLUMES))
      throw new CallException(CallException.Kind.DENIED, "this credential may not list volumes");
    boolean sizes = !context.url().get("sizes").isEmpty();
    NodeQueryResult<ListVolumesResponse> found = cluster.volumes(sizes);
    ListVolumesResponse all = found.value().orElse(ListVolumesResponse.getDefaultInstance());
    Cell age =
        found.value().isEmpty()
            ? Cell.of()
            : Cell.text("The nodes were asked").and(Cell.time(ProtoTimes.timestamp(found.time())));
    Cell toggle =
        context.button(
            sizes ? "Hide sizes" : "Measure sizes",
            ApiRoute.LIST_VOLUMES,
            context.url().with("sizes", sizes ? "" : "yes"));
    PagedList volumes =
        PagedList.of(
            context.url(),
            "volume",
            all.getVolumesList(),
            volume -> volume.getName() + " " + volume.getNode() + " " + status(volume).word(),
            VolumesPage::volumeTable);
    return new VolumesPage(
        new Heading("volumes", Cell.of(), "Volumes", age, toggle),
        found,
        volumes,
        moveTable(all.getMovesList()));
  }

  private static Table volumeTable(List<Volume> volumes) {
    return Table.of(volumes, volume -> volume.getNode() + "/" + volume.getName())
        .column("Volume", volume -> Cell.text(volume.getName()).note(volume.getDriver()))
        .column("State", volume -> Cell.of(status(volume)).note(volume.getDetail()))
        .column("Node", volume -> Cell.link(volume.getNode(), PageUrl::node))
        .column(
            "Size",
            volume ->
                Cell.text(
                    volume.hasSizeBytes() ? CpuAndMemoryFormat.bytes(volume.getSizeBytes()) : ""))
        .column("Stack", volume -> Cell.link(volume.getStack(), PageUrl::stack))
        .column("Data of", volume -> Cell.chips(volume.getOwnersList()))
        .build();
  }

  private static Table moveTable(List<VolumeMove> oldestFirst) {
    return Table.of(Lists.reverse(oldestFirst), VolumeMove::getId)
        .column("Volumes", move -> Cell.chips(move.getVolumesList()))
        .column("Stage", move -> Cell.of(status(move)).note(move.getMessage()))
        .column("From", move -> Cell.link(move.getSource(), PageUrl::node))
        .column("To", move -> Cell.link(move.getTarget(), PageUrl::node))
        .column("Started", move -> Cell.time(move.getStartTime()))
        .build();
  }

  private static StatusBadge status(Volume volume) {
    Tone tone =
        switch (volume.getState()) {
          case VOLUME_STATE_USED -> Tone.GOOD;
          case VOLUME_STATE_ORPHAN, VOLUME_STATE_STALE -> Tone.WARN;
          case VOLUME_STATE_KEPT, VOLUME_STATE_UNSPECIFIED, UNRECOGNIZED -> Tone.QUIET;
        };
    return new StatusBadge(tone, DisplayText.of(volume.getState()));
  }

  private static StatusBadge status(VolumeMove move) {
    Tone tone =
        switch (move.getStage()) {
          case VOLUME_MOVE_STAGE_DONE -> Tone.GOOD;
          case VOLUME_MOVE_STAGE_FAILED -> Tone.BAD;
          case VOLUME_MOVE_STAGE_CANCELLED -> Tone.QUIET;
          default -> move.hasStallTime() ? Tone.WARN : Tone.BUSY;
        };
    return new StatusBadge(tone, DisplayText.of(move.getStage()));
  }
}
