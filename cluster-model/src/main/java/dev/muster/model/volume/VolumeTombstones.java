package dev.muster.model.volume;

import dev.muster.api.v1.VolumeMove;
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
  private enum State {
    /** The ledger agrees with it, or cannot judge it yet. */
    KEPT,
    /** Its move is newer than the backup that the ledger was restored from. */
    MISSED,
    /** Its move has failed, or the data has come back. It would mislead a later restore. */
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

  /** Gives the slots of each move that a restored ledger has missed to that move's target. */
  public static void recover(Proposal proposal) {
    for (NodeView node : proposal.view().nodes()) {
      var tombstones = new VolumeTombstones(proposal.view(), node);
      tombstones
          .in(State.MISSED)
          .flatMap(tombstones::unknownClaims)
          .filter(tombstones::isHereOrNowhere)
          .forEach(moved -> MovedClaims.recover(proposal, tombstones.presume(moved)));
    }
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
    return Stream.concat(in(State.MISSED), in(State.OBSOLETE))
        .flatMap(tombstone -> tombstone.getClaimsList().stream())
        .flatMap(moved -> moved.getVolumesList().stream())
        .filter(volumes::contains)
        .findFirst()
        .map(
            volume ->
                "checking how the last move of " + volume + " from " + node.name() + " ended");
  }

  /**
   * Why the slot may not start on the target that only a tombstone names. If that move failed after
   * all, a user may have removed the target's copy, and the slot would start empty.
   */
  Optional<String> missingCopyReason(String service, int slot) {
    return VolumesView.of(view).record().getMovedClaimsList().stream()
        .filter(moved -> moved.getPresumed() && moved.getService().equals(service))
        .filter(moved -> moved.getSlot() == slot && isHere(moved))
        .filter(moved -> view.nodeName(moved.getNodeId()).equals(node.name()))
        .flatMap(moved -> moved.getVolumesList().stream())
        .filter(volume -> !VolumeNames.isNamedByEngine(volume))
        .filter(volume -> !node.status().getVolumesList().contains(volume))
        .findFirst()
        .map(volume -> "it lacks " + volume + ", which a move gave it after the backup");
  }

  private Stream<VolumeTombstone> in(State state) {
    return node.status().getTombstonesList().stream()
        .filter(tombstone -> tombstone.getClusterId().equals(VolumesView.of(view).clusterId()))
        .filter(tombstone -> stateOf(tombstone) == state);
  }

  private State stateOf(VolumeTombstone tombstone) {
    if (VolumesView.of(view).move(tombstone.getMoveId()).filter(VolumeMoves::isActive).isPresent())
      return State.KEPT;
    List<MovedClaim> unknown = unknownClaims(tombstone).toList();
    if (unknown.isEmpty())
      return tombstone.getClaimsList().stream().anyMatch(this::isHere)
          ? State.OBSOLETE
          : State.KEPT;
    if (tombstone.getGeneration() >= NodeAssignments.position(view).getGeneration())
      return State.OBSOLETE;
    // A node speaks only for its own data. An earlier source's tombstone may yet lead here.
    if (unknown.stream().anyMatch(this::isHereOrNowhere)) return State.MISSED;
    return unknown.stream().anyMatch(moved -> moved.getFormerNodeIdsList().contains(holder(moved)))
        ? State.KEPT
        : State.OBSOLETE;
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
    for (String volume : moved.getVolumesList())
      record
          .addStaleCopiesBuilder()
          .setVolume(volume)
          .setNodeId(node.id())
          .setReason("moved to " + moved.getNode());
    return record.build();
  }

  private boolean isHereOrNowhere(MovedClaim moved) {
    return holder(moved).isEmpty() || isHere(moved);
  }

  private boolean isHere(MovedClaim moved) {
    return view.nodeName(holder(moved)).equals(node.name());
  }

  /** The id of the node that has the slot's claim in the ledger, or an empty string. */
  private String holder(MovedClaim moved) {
    String service = moved.getUnnamedVolumesCount() > 0 ? moved.getServiceId() : moved.getService();
    return view.find(RecordKind.DATA, moved.getSource()).map(DataRecord::getClaimsList).stream()
        .flatMap(List::stream)
        .filter(claim -> claim.getService().equals(service) && claim.getSlot() == moved.getSlot())
        .reduce((earlier, later) -> later)
        .map(DataClaim::getNodeId)
        .orElse("");
  }
}
