package dev.muster.model.volume;

import static dev.muster.api.v1.Cause.CAUSE_MOVE_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_VOLUME_BUSY;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_CANCELLED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_COPYING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_DONE;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_FAILED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_STOPPING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_WAITING;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.MovedSlot;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.VolumeMove;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.CpuAndMemoryFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * What follows from a move's record: whom it concerns, what its stage means, and how it is told.
 */
public final class VolumeMoves {
  private static final Set<VolumeMoveStage> ENDED =
      Set.of(VOLUME_MOVE_STAGE_DONE, VOLUME_MOVE_STAGE_FAILED, VOLUME_MOVE_STAGE_CANCELLED);

  private VolumeMoves() {}

  public static boolean isActive(VolumeMove move) {
    return !ENDED.contains(move.getStage());
  }

  /** Whether the move's slots must have no running task. */
  public static boolean holdsTasks(VolumeMove move) {
    return isActive(move)
        && move.getStage() != VOLUME_MOVE_STAGE_COPYING
        && move.getStage() != VOLUME_MOVE_STAGE_WAITING;
  }

  /** Whether the stage is work for the two agents, rather than a wait for the scheduler. */
  public static boolean needsAgents(VolumeMove move) {
    return isActive(move)
        && move.getStage() != VOLUME_MOVE_STAGE_WAITING
        && move.getStage() != VOLUME_MOVE_STAGE_STOPPING;
  }

  public static boolean includes(VolumeMove move, String service, int slot) {
    return move.getSlotsList().stream()
        .anyMatch(moved -> moved.getService().equals(service) && moved.getSlot() == slot);
  }

  public static List<String> services(VolumeMove move) {
    return move.getSlotsList().stream().map(MovedSlot::getService).distinct().toList();
  }

  static boolean touches(VolumeMove move, String nodeId) {
    return move.getSourceId().equals(nodeId) || move.getTargetId().equals(nodeId);
  }

  /** Whether the service still has the tasks that it had when the move began. */
  public static boolean isUnchanged(VolumeMove move, ServiceView service) {
    return !service.removed()
        && move.getSlotsList().stream()
            .anyMatch(moved -> moved.equals(slot(service, moved.getSlot())));
  }

  static MovedSlot slot(ServiceView service, int slot) {
    return MovedSlot.newBuilder()
        .setService(service.name())
        .setSlot(slot)
        .setServiceId(service.id())
        .setTemplate(service.template())
        .setRestarts(service.record().getRestarts())
        .build();
  }

  /** As in "shop_data from web1 to web2". */
  public static String route(VolumeMove move) {
    return String.join(", ", move.getVolumesList())
        + " from "
        + move.getSource()
        + " to "
        + move.getTarget();
  }

  public static String describe(VolumeMove move) {
    String moving = "moving " + route(move) + ": ";
    String sent =
        move.getCopiedBytes() == 0
            ? ""
            : ", " + CpuAndMemoryFormat.bytes(move.getCopiedBytes()) + " so far";
    String stage =
        switch (move.getStage()) {
          case VOLUME_MOVE_STAGE_COPYING -> moving + "making the first copy" + sent;
          case VOLUME_MOVE_STAGE_WAITING -> moving + "copied, and waiting to stop its tasks";
          case VOLUME_MOVE_STAGE_STOPPING -> moving + "stopping its tasks";
          case VOLUME_MOVE_STAGE_SYNCING -> moving + "copying what has changed" + sent;
          case VOLUME_MOVE_STAGE_RECOPYING -> moving + "copying all of it again" + sent;
          case VOLUME_MOVE_STAGE_VERIFYING -> moving + "verifying the copy";
          case VOLUME_MOVE_STAGE_INSTALLING -> moving + "putting the copy in place";
          case VOLUME_MOVE_STAGE_DONE -> "moved " + route(move);
          case VOLUME_MOVE_STAGE_FAILED -> "the move of " + route(move) + " failed";
          case VOLUME_MOVE_STAGE_CANCELLED -> "the move of " + route(move) + " was cancelled";
          case VOLUME_MOVE_STAGE_UNSPECIFIED, UNRECOGNIZED -> moving + "at an unknown stage";
        };
    return move.getMessage().isEmpty() ? stage : stage + ": " + move.getMessage();
  }

  /** For a plan or a change: the moves that this new state of the service ends. */
  public static List<String> warnings(ClusterView view, ServiceView service) {
    return VolumesView.of(view).activeMoves().stream()
        .filter(move -> services(move).contains(service.name()) && !isUnchanged(move, service))
        .map(move -> service.name() + ": this ends the move of " + route(move))
        .toList();
  }

  /** For `muster why`: the service's moves under way, and each slot's last if that has failed. */
  public static List<ServiceProblem> problems(ClusterView view, ServiceView service) {
    Map<Integer, VolumeMove> latest = new TreeMap<>();
    for (VolumeMove move : VolumesView.of(view).record().getMovesList()) {
      for (MovedSlot moved : move.getSlotsList()) {
        if (moved.getServiceId().equals(service.id()) && moved.getService().equals(service.name()))
          latest.put(moved.getSlot(), move);
      }
    }
    return latest.values().stream()
        .distinct()
        .filter(move -> isActive(move) || move.getStage() == VOLUME_MOVE_STAGE_FAILED)
        .map(move -> problem(service, move))
        .toList();
  }

  private static ServiceProblem problem(ServiceView service, VolumeMove move) {
    Cause cause = isActive(move) ? CAUSE_VOLUME_BUSY : CAUSE_MOVE_FAILED;
    return ServiceProblems.describe(
            service.name(),
            ServiceProblems.singleOccurrence(cause, describe(move), move.getUpdateTime()))
        .setCurrent(isActive(move))
        .setRevision(service.revision())
        .build();
  }
}
