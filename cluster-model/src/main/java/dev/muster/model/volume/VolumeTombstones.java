package dev.muster.model.volume;

import dev.muster.api.v1.VolumeMove;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TombstoneLabel;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.DataRecord;
import dev.muster.store.v1.MovedClaim;
import dev.muster.store.v1.VolumeTombstone;
import dev.muster.store.v1.VolumesRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Judges the tombstones in one node's engine. A move writes one on its source once the target has
 * the whole copy, and only then commits. So the engine with the stale copy can tell a restored
 * ledger of the move, even if its agent never heard of the commit or has lost its home.
 */
public record VolumeTombstones(ClusterView view, NodeView node) {
  private static final int OVERRULED_KEPT = 32;

  private enum State {
    /** The ledger agrees with it, or has learnt from it all that it can for now. */
    KEPT,
    /** Its move is newer than the backup that the ledger was restored from. */
    MISSED,
    /** Its move has failed, or the data has come back, is gone or was replaced by an import. */
    OBSOLETE
  }

  /** The tombstone for a move that is in its last stage. */
  public static VolumeTombstone of(ClusterView view, VolumeMove move) {
    VolumesView volumes = VolumesView.of(view);
    Instant time = ProtoTimes.instant(move.getUpdateTime());
    VolumeTombstone.Builder tombstone =
        VolumeTombstone.newBuilder()
            .setClusterId(volumes.clusterId())
            .setGeneration(NodeAssignments.position(view).getGeneration())
            .setMoveId(move.getId());
    SlotVolumes.claimsOn(view, view.node(move.getSourceId()).orElseThrow()).stream()
        .filter(claim -> move.getVolumesList().contains(claim.volume()))
        .map(claim -> MovedClaims.note(volumes, claim, move, time))
        .distinct()
        .forEach(tombstone::addClaims);
    return tombstone.build();
  }

  /** Whether {@link #recover} has anything to do. */
  public static boolean anyMissed(ClusterView view) {
    return view.nodes().stream()
        .anyMatch(node -> new VolumeTombstones(view, node).in(State.MISSED).findAny().isPresent());
  }

  /** Tells a restored ledger of each move that it has missed. */
  public static void recover(Proposal proposal) {
    for (NodeView node : proposal.view().nodes()) {
      var tombstones = new VolumeTombstones(proposal.view(), node);
      tombstones
          .in(State.MISSED)
          .flatMap(tombstones::unknownClaims)
          .forEach(moved -> tombstones.recoverClaim(proposal, moved));
    }
  }

  /**
   * Call it when an import has made the volume anew. A tombstone whose move the ledger cannot adopt
   * would otherwise mark the import as stale too.
   */
  void overrule(Proposal proposal, String volume) {
    List<String> moves = new ArrayList<>(VolumesView.of(proposal).record().getOverruledMovesList());
    Stream.concat(in(State.KEPT), in(State.MISSED))
        .filter(
            tombstone ->
                unknownClaims(tombstone)
                    .anyMatch(
                        moved -> !mayPresume(moved) && moved.getVolumesList().contains(volume)))
        .forEach(tombstone -> moves.add(tombstone.getMoveId()));
    List<String> latest = moves.subList(Math.max(0, moves.size() - OVERRULED_KEPT), moves.size());
    VolumesView.edit(proposal, record -> record.clearOverruledMoves().addAllOverruledMoves(latest));
  }

  /** The names of the volumes that the leader must have removed. */
  public List<String> obsolete() {
    return in(State.OBSOLETE).map(TombstoneLabel::volumeName).toList();
  }

  /**
   * Why no task may start on these volumes yet. A tombstone that the ledger contradicts must be
   * recovered or removed first, since it promises that nothing has written the copy since the move.
   */
  Optional<String> unsettledReason(Set<String> volumes) {
    Stream<String> missed =
        in(State.MISSED)
            .filter(tombstone -> volumesOf(tombstone).anyMatch(volumes::contains))
            .map(tombstone -> "its data left " + node.name() + " after the backup");
    Stream<String> leftovers =
        Stream.concat(
            in(State.OBSOLETE)
                .filter(tombstone -> volumesOf(tombstone).anyMatch(volumes::contains))
                .map(TombstoneLabel::volumeName),
            unfinishedStaging(volumes));
    return Stream.concat(missed, leftovers.map(this::awaitingRemoval)).findFirst();
  }

  /**
   * Why the slot may not start on the target that only a tombstone names. If that move failed after
   * all, a user may have removed the target's copy, and the slot would start empty.
   */
  Optional<String> missingCopyReason(String service, int slot) {
    return VolumesView.of(view).record().getMovedClaimsList().stream()
        .filter(moved -> moved.getPresumed() && moved.getService().equals(service))
        .filter(moved -> moved.getSlot() == slot && isHere(moved) && !isUntied(moved))
        .filter(moved -> view.nodeName(moved.getNodeId()).equals(node.name()))
        .flatMap(moved -> moved.getVolumesList().stream())
        .filter(volume -> !node.status().getVolumesList().contains(volume))
        .findFirst()
        .map(
            volume ->
                "it %s %s, which a move gave it after the backup"
                    .formatted(VolumeNames.isNamedByEngine(volume) ? "may lack" : "lacks", volume));
  }

  /**
   * The staging volumes here of moves that ended in their last stage, whose tombstones may be on
   * their way. The agent writes none once it has removed the staging volume, so a report without
   * that has the tombstone if there is one.
   */
  private Stream<String> unfinishedStaging(Set<String> mounted) {
    VolumesView volumes = VolumesView.of(view);
    return volumes.record().getMovesList().stream()
        .filter(move -> move.getSourceId().equals(node.id()) && hasFailed(move))
        .filter(move -> move.getVolumesList().stream().anyMatch(mounted::contains))
        .filter(move -> volumes.staleCopy(move.getVolumes(0), move.getTarget()).isPresent())
        .map(move -> volumes.stagingName(move.getId()))
        .filter(node.status().getVolumesList()::contains);
  }

  private String awaitingRemoval(String volume) {
    return "a move has left %s on %s, which must go first. If it stays, `docker volume rm` there removes it or says why not"
        .formatted(volume, node.name());
  }

  private Stream<VolumeTombstone> in(State state) {
    return node.status().getTombstonesList().stream()
        .filter(tombstone -> tombstone.getClusterId().equals(VolumesView.of(view).clusterId()))
        .filter(tombstone -> stateOf(tombstone) == state);
  }

  private State stateOf(VolumeTombstone tombstone) {
    Optional<VolumeMove> move = VolumesView.of(view).move(tombstone.getMoveId());
    if (move.filter(VolumeMoves::isActive).isPresent()) return State.KEPT;
    if (move.filter(VolumeTombstones::hasFailed).isPresent()) return State.OBSOLETE;
    if (VolumesView.of(view).record().getOverruledMovesList().contains(tombstone.getMoveId()))
      return State.OBSOLETE;
    List<MovedClaim> unknown = unknownClaims(tombstone).toList();
    if (unknown.isEmpty())
      return tombstone.getClaimsList().stream().anyMatch(this::isHere) || isDataGone(tombstone)
          ? State.OBSOLETE
          : State.KEPT;
    if (tombstone.getGeneration() >= NodeAssignments.position(view).getGeneration())
      return State.OBSOLETE;
    return unknown.stream().anyMatch(moved -> mayPresume(moved) || !unmarked(moved).isEmpty())
        ? State.MISSED
        : State.KEPT;
  }

  /** A restore ends the backup's moves too, but those may have succeeded since. */
  private static boolean hasFailed(VolumeMove move) {
    return !VolumeMoves.isActive(move)
        && move.getStage() != VolumeMoveStage.VOLUME_MOVE_STAGE_DONE
        && !move.getMessage().equals(VolumeMoveReconciler.ENDED_BY_RESTORE);
  }

  private boolean isDataGone(VolumeTombstone tombstone) {
    return tombstone.getClaimsList().stream().allMatch(moved -> claim(moved).isEmpty())
        && volumesOf(tombstone).noneMatch(VolumeNames::isNamedByEngine)
        && view.nodes().stream()
            .noneMatch(
                any -> volumesOf(tombstone).anyMatch(any.status().getVolumesList()::contains));
  }

  private static Stream<String> volumesOf(VolumeTombstone tombstone) {
    return tombstone.getClaimsList().stream().flatMap(moved -> moved.getVolumesList().stream());
  }

  private void recoverClaim(Proposal proposal, MovedClaim moved) {
    if (mayPresume(moved)) MovedClaims.recover(proposal, presume(moved));
    else
      for (String volume : unmarked(moved))
        VolumesView.markStale(proposal, volume, node.id(), "moved to " + moved.getNode());
  }

  /** The claim's volumes that lie here unused, and that the ledger does not know to be stale. */
  private List<String> unmarked(MovedClaim moved) {
    return moved.getVolumesList().stream()
        .filter(node.status().getVolumesList()::contains)
        .filter(volume -> VolumesView.of(view).staleCopy(volume, node).isEmpty())
        .filter(
            volume ->
                SlotVolumes.claimsOn(view, node).stream()
                    .noneMatch(claim -> claim.volume().equals(volume)))
        .toList();
  }

  private Stream<MovedClaim> unknownClaims(VolumeTombstone tombstone) {
    return tombstone.getClaimsList().stream()
        .filter(moved -> !MovedClaims.isKnown(VolumesView.of(view), moved));
  }

  /** The note as a node would report it. This node may have rejoined under a new id. */
  private VolumesRecord presume(MovedClaim moved) {
    MovedClaim.Builder note = moved.toBuilder().setPresumed(true);
    if (!moved.getFormerNodeIdsList().contains(node.id())) note.addFormerNodeIds(node.id());
    VolumesRecord.Builder record = VolumesRecord.newBuilder().addMovedClaims(note);
    for (String former : note.getFormerNodeIdsList()) {
      for (String volume : moved.getVolumesList())
        record
            .addStaleCopiesBuilder()
            .setVolume(volume)
            .setNodeId(former)
            .setReason("moved to " + moved.getNode());
    }
    return record.build();
  }

  /** A node takes no claim from another. That one's own tombstone may yet pass the claim on. */
  private boolean mayPresume(MovedClaim moved) {
    return holder(moved).isEmpty() || isHere(moved) || holder(moved).equals(moved.getNodeId());
  }

  private boolean isHere(MovedClaim moved) {
    return view.nodeName(holder(moved)).equals(node.name());
  }

  /** Whether a user has let the slot start without its unnamed volumes. */
  private boolean isUntied(MovedClaim moved) {
    return moved.getUnnamedVolumesCount() > 0 && claim(moved).filter(DataClaim::getTied).isEmpty();
  }

  /** The id of the node that has the slot's claim in the ledger, or an empty string. */
  private String holder(MovedClaim moved) {
    return claim(moved).map(DataClaim::getNodeId).orElse("");
  }

  private Optional<DataClaim> claim(MovedClaim moved) {
    String service = moved.getUnnamedVolumesCount() > 0 ? moved.getServiceId() : moved.getService();
    return view.find(RecordKind.DATA, moved.getSource()).map(DataRecord::getClaimsList).stream()
        .flatMap(List::stream)
        .filter(claim -> claim.getService().equals(service) && claim.getSlot() == moved.getSlot())
        .reduce((earlier, later) -> later);
  }
}
