package dev.muster.model.volume;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.EventKind.EVENT_KIND_VOLUME;

import dev.muster.api.v1.VolumeMove;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.MovedClaim;
import dev.muster.store.v1.StaleCopy;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.VolumesRecord;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Remembers where moves have taken slots' data. The nodes keep a copy with their assignments and
 * hand it back after a restore, since a backup from before a move would start the slot on the
 * source. If none of them can, {@link VolumeTombstones} tell of the move.
 */
public final class MovedClaims {
  // Every node keeps the latest, so that a restore learns of them even if both ends are down.
  private static final int KEPT_BY_ALL_NODES = 32;

  private MovedClaims() {}

  /** Call it in the commit that gives the claim to the move's target. */
  static void record(Proposal proposal, SlotVolumes.Claim claim, VolumeMove move) {
    // Later than the tombstone's note, which this one then replaces after a restore.
    Instant time =
        ProtoTimes.later(proposal.now(), ProtoTimes.instant(move.getUpdateTime()).plusNanos(1));
    store(proposal, note(VolumesView.of(proposal), claim, move, time));
  }

  /** The note that the move has taken the claim to its target, no earlier than at that time. */
  static MovedClaim note(
      VolumesView volumes, SlotVolumes.Claim claim, VolumeMove move, Instant earliest) {
    DataClaim stored = claim.stored();
    MovedClaim.Builder moved =
        MovedClaim.newBuilder()
            .setSource(claim.source())
            .setService(claim.service())
            .setSlot(claim.slot())
            .setNodeId(move.getTargetId())
            .setNode(move.getTarget())
            .setWrites(stored.getWrites())
            .putAllUnnamedVolumes(stored.getUnnamedVolumesMap());
    if (stored.hasStack()) moved.setStack(stored.getStack());
    if (claim.isUnnamed())
      moved
          .setServiceId(stored.getService())
          .addAllVolumes(new TreeSet<>(stored.getUnnamedVolumesMap().values()));
    else moved.addVolumes(claim.volume());
    MovedClaim earlier = latest(volumes, moved.build()).orElse(MovedClaim.getDefaultInstance());
    Set<String> former = new TreeSet<>(earlier.getFormerNodeIdsList());
    former.add(move.getSourceId());
    former.remove(move.getTargetId());
    Instant time = ProtoTimes.later(earliest, time(earlier).plusNanos(1));
    return moved.addAllFormerNodeIds(former).setTime(ProtoTimes.timestamp(time)).build();
  }

  /**
   * Corrects the note of a moved slot that has since run on another node, as after an abandon. A
   * restore would otherwise give the slot back to a copy that is out of date.
   */
  public static void follow(
      Proposal proposal, String source, TaskRecord task, Map<String, String> unnamedVolumes) {
    var slot =
        MovedClaim.newBuilder()
            .setSource(source)
            .setService(task.getService())
            .setSlot(task.getSlot());
    MovedClaim earlier = latest(VolumesView.of(proposal), slot.build()).orElse(null);
    if (earlier == null
        || earlier.getNodeId().equals(task.getNodeId())
        || !ProtoTimes.instant(task.getCreateTime()).isAfter(time(earlier))) return;
    Set<String> former = new TreeSet<>(earlier.getFormerNodeIdsList());
    former.add(earlier.getNodeId());
    former.remove(task.getNodeId());
    MovedClaim.Builder next =
        earlier.toBuilder()
            .setNodeId(task.getNodeId())
            .setNode(proposal.view().nodeName(task.getNodeId()))
            .setTime(task.getCreateTime())
            .clearPresumed()
            .clearFormerNodeIds()
            .addAllFormerNodeIds(former);
    if (!unnamedVolumes.isEmpty())
      next.clearUnnamedVolumes()
          .putAllUnnamedVolumes(unnamedVolumes)
          .clearVolumes()
          .addAllVolumes(new TreeSet<>(unnamedVolumes.values()));
    store(proposal, next.build());
  }

  /** All that {@link #keptBy} reads. A move's progress does not change it. */
  public static VolumesRecord inputs(ClusterView view) {
    return VolumesView.of(view).record().toBuilder().clearMoves().clearLocks().build();
  }

  /** The moves that the node has had a part in, and the cluster's latest. */
  public static Optional<VolumesRecord> keptBy(ClusterView view, String nodeId) {
    VolumesRecord all = VolumesView.of(view).record();
    VolumesRecord.Builder kept = VolumesRecord.newBuilder();
    Set<String> volumes = new TreeSet<>();
    for (int index = 0; index < all.getMovedClaimsCount(); index++) {
      MovedClaim moved = all.getMovedClaims(index);
      if (index >= all.getMovedClaimsCount() - KEPT_BY_ALL_NODES
          || moved.getNodeId().equals(nodeId)
          || moved.getFormerNodeIdsList().contains(nodeId)) {
        kept.addMovedClaims(moved);
        volumes.addAll(moved.getVolumesList());
      }
    }
    if (volumes.isEmpty()) return Optional.empty();
    all.getStaleCopiesList().stream()
        .filter(copy -> volumes.contains(copy.getVolume()))
        .forEach(kept::addStaleCopies);
    return Optional.of(kept.build());
  }

  /** The name of a move's target that a restored ledger has not heard from. */
  public static Optional<String> unknownTarget(ClusterView view, String nodeId) {
    if (view.node(nodeId).isPresent() || view.find(RecordKind.REMOVED_NODE, nodeId).isPresent())
      return Optional.empty();
    return VolumesView.of(view).record().getMovedClaimsList().stream()
        .filter(moved -> moved.getNodeId().equals(nodeId))
        .map(MovedClaim::getNode)
        .findFirst();
  }

  /** Repeats, in a restored ledger, the last step of each move that a node knows and it lacks. */
  public static void recover(Proposal proposal, VolumesRecord reported) {
    for (MovedClaim moved : reported.getMovedClaimsList()) {
      if (isKnown(VolumesView.of(proposal), moved)) continue;
      store(proposal, moved);
      for (String volume : moved.getVolumesList())
        VolumesView.clearStale(proposal, volume, moved.getNodeId());
      for (StaleCopy copy : reported.getStaleCopiesList()) {
        if (moved.getVolumesList().contains(copy.getVolume())
            && moved.getFormerNodeIdsList().contains(copy.getNodeId()))
          VolumesView.markStale(proposal, copy.getVolume(), copy.getNodeId(), copy.getReason());
      }
      recoverSlot(proposal, moved);
    }
  }

  private static void recoverSlot(Proposal proposal, MovedClaim moved) {
    ClusterView view = proposal.view();
    boolean unnamed = moved.getUnnamedVolumesCount() > 0;
    if (unnamed && view.hasService(moved.getService(), it -> !it.id().equals(moved.getServiceId())))
      return;
    List<TaskView> elsewhere =
        view.tasksOf(moved.getService()).stream()
            .filter(task -> task.slot() == moved.getSlot() && task.placed())
            .filter(task -> !task.nodeId().equals(moved.getNodeId()))
            .toList();
    // As after an abandon. What that task has written is newer than what was moved.
    Optional<TaskView> later =
        elsewhere.stream()
            .filter(task -> task.createTime().isAfter(time(moved)))
            .filter(task -> task.desired() == DESIRED_STATE_RUN || task.status().getAttempts() > 0)
            .findFirst();
    String message =
        "%s of slot %d went to %s after the backup"
            .formatted(String.join(", ", moved.getVolumesList()), moved.getSlot(), moved.getNode());
    if (later.isPresent()) {
      message += ", but the slot has run on " + view.nodeName(later.get().nodeId()) + " since";
    } else {
      DataClaim.Builder claim =
          DataClaim.newBuilder()
              .setService(unnamed ? moved.getServiceId() : moved.getService())
              .setSlot(moved.getSlot())
              .setNodeId(moved.getNodeId())
              .setWrites(moved.getWrites())
              .putAllUnnamedVolumes(moved.getUnnamedVolumesMap());
      if (moved.hasStack()) claim.setStack(moved.getStack());
      DataClaims.recover(proposal, moved.getSource(), claim.build(), moved.getFormerNodeIdsList());
      elsewhere.forEach(task -> retire(proposal, task, moved));
    }
    proposal.record(
        EventBuilders.about(view, moved.getService(), EVENT_KIND_VOLUME, "move-found", message)
            .setNode(moved.getNode()));
  }

  /** Keeps a task from before the move from starting again, and from taking the claim back. */
  private static void retire(Proposal proposal, TaskView task, MovedClaim moved) {
    TaskRecord.Builder next =
        task.active()
            ? task.withDesired(
                DESIRED_STATE_STOP, "its data was moved after the backup", proposal.timestamp())
            : task.record().toBuilder();
    // The move saw it stop, so the next task need not wait for a source that is down.
    if (!task.finished() && moved.getFormerNodeIdsList().contains(task.nodeId()))
      next.setStoppedUnreachable(true);
    proposal.put(RecordKind.TASK, next.setDataMoved(true).build());
  }

  /** Whether the ledger has this note, or a later one of the same claim. */
  static boolean isKnown(VolumesView volumes, MovedClaim moved) {
    return latest(volumes, moved).filter(old -> !time(moved).isAfter(time(old))).isPresent();
  }

  private static Optional<MovedClaim> latest(VolumesView volumes, MovedClaim moved) {
    return volumes.record().getMovedClaimsList().stream()
        .filter(
            old ->
                old.getSource().equals(moved.getSource())
                    && old.getService().equals(moved.getService())
                    && old.getSlot() == moved.getSlot())
        .findFirst();
  }

  private static void store(Proposal proposal, MovedClaim moved) {
    Optional<MovedClaim> earlier = latest(VolumesView.of(proposal), moved);
    VolumesView.edit(
        proposal,
        record -> {
          earlier.ifPresent(
              old -> record.removeMovedClaims(record.getMovedClaimsList().indexOf(old)));
          record.addMovedClaims(moved);
        });
  }

  private static Instant time(MovedClaim moved) {
    return ProtoTimes.instant(moved.getTime());
  }
}
