package dev.muster.model.volume;

import static dev.muster.api.v1.EventKind.EVENT_KIND_VOLUME;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_KEPT;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_USED;

import dev.muster.api.v1.Volume;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.DataRecord;
import dev.muster.store.v1.StaleCopy;
import dev.muster.store.v1.VolumeLock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The decisions around removing, exporting and importing a volume. Each such call holds a lock in
 * the ledger, so that no task starts on the volume, and no other call works on it, until it ends.
 */
public final class VolumeLocks {
  public static final String REMOVED = "removed";
  public static final String EXPORTED = "exported";
  public static final String IMPORTED = "imported";

  private static final int MAX_LOCKS = 16;
  // Longer than a node takes to report a new volume.
  private static final Duration REPORT_DELAY = Duration.ofMinutes(1);

  private VolumeLocks() {}

  /** Throws unless the volume may be removed. */
  public static void requireRemovable(Volume volume, boolean force) {
    requireReplaceable(volume);
    if (!volume.getCaution().isEmpty() && !force)
      throw ApiException.refused(
          "%s may still matter: %s. To remove it all the same, add --force"
              .formatted(name(volume), volume.getCaution()));
    if (volume.getState() == VOLUME_STATE_KEPT && !force)
      throw ApiException.refused(
          "%s is the data of %s, which would start without it. If you mean that, add --force"
              .formatted(name(volume), String.join(", ", volume.getOwnersList())));
  }

  /** Throws unless an import may set the volume aside. */
  public static void requireReplaceable(Volume volume) {
    if (volume.getState() == VOLUME_STATE_USED)
      throw ApiException.refused(
          name(volume)
              + " is in use: "
              + (volume.getDetail().isEmpty()
                  ? String.join(", ", volume.getOwnersList())
                  : volume.getDetail()));
    if (volume.getExternal())
      throw ApiException.refused(
          "Muster cannot tell that it made "
              + name(volume)
              + ", and leaves it alone. `docker volume rm` there removes it");
  }

  public static void acquire(Proposal proposal, VolumeLock lock) {
    VolumesView volumes = VolumesView.of(proposal);
    Optional<String> activity =
        volumes.activity(lock.getVolume(), QueryTarget.node(proposal.view(), lock.getNodeId()));
    if (activity.isPresent() && !lock.getLive()) throw ApiException.refused(activity.get());
    if (volumes.record().getLocksCount() >= MAX_LOCKS)
      throw ApiException.refused(
          MAX_LOCKS + " volumes are being exported, imported or removed already");
    requireUnused(proposal.view(), lock);
    VolumesView.edit(proposal, record -> record.addLocks(lock));
  }

  /**
   * Call it again once the lock is committed: the scheduler may have started a task just before.
   */
  public static void requireUnused(ClusterView view, VolumeLock lock) {
    NodeView node = QueryTarget.node(view, lock.getNodeId());
    List<TaskView> users = SlotVolumes.users(view, lock.getVolume(), node);
    if (users.isEmpty() || lock.getLive()) return;
    String remedy =
        lock.getPurpose().equals(EXPORTED)
            ? ". Stop it first with `muster stop %s`, or add --live for an archive that may be inconsistent"
                .formatted(users.get(0).service())
            : "";
    throw ApiException.refused(
        "%s on %s is in use: %s%s"
            .formatted(lock.getVolume(), node.name(), users.get(0).name(), remedy));
  }

  public static VolumeLock recordExport(Proposal proposal, VolumeLock lock) {
    recordEvent(proposal, lock);
    return lock;
  }

  /** Records that the call has succeeded, and releases its lock. */
  public static void complete(Proposal proposal, VolumeLock lock) {
    release(proposal, lock.getId());
    if (lock.getPurpose().equals(EXPORTED)) return;
    ClusterView view = proposal.view();
    NodeView node = QueryTarget.node(view, lock.getNodeId());
    VolumesView.clearStale(proposal, lock.getVolume(), node.id());
    if (lock.getPurpose().equals(REMOVED)) {
      for (SlotVolumes.Claim claim : SlotVolumes.claimsOn(view, node)) {
        // The claim of unnamed volumes stands for the slot's others too.
        if (claim.volume().equals(lock.getVolume()) && claim.stored().getUnnamedVolumesCount() <= 1)
          DataClaims.forget(proposal, claim.source(), claim.stored());
      }
    } else {
      new VolumeTombstones(view, node).overrule(proposal, lock.getVolume());
    }
    recordEvent(proposal, lock);
  }

  public static void release(Proposal proposal, String lockId) {
    releaseAll(proposal, lock -> lock.getId().equals(lockId));
  }

  private static void recordEvent(Proposal proposal, VolumeLock lock) {
    proposal.record(
        EventBuilders.of(EVENT_KIND_VOLUME, lock.getPurpose(), lock.getVolume())
            .setNode(proposal.view().nodeName(lock.getNodeId())));
  }

  /** The slots that will not use an imported volume, since their data is on another node. */
  public static List<String> importWarnings(ClusterView view, String volume, NodeView node) {
    return view.nodes().stream()
        .filter(other -> !other.id().equals(node.id()))
        .flatMap(
            other ->
                SlotVolumes.claimsOn(view, other).stream()
                    .filter(claim -> claim.volume().equals(volume) && !claim.isUnnamed())
                    .map(
                        claim ->
                            "%s has its data in the %s on %s, and does not use this one"
                                .formatted(claim.slotName(), volume, other.name())))
        .toList();
  }

  /**
   * Releases the locks whose calls have ended, and forgets the stale copies that are gone or have
   * been taken into use. A call lives in the leader's memory, so a new leader releases all locks.
   */
  public static void sweep(Proposal proposal, Set<String> heldLockIds) {
    releaseAll(proposal, lock -> !heldLockIds.contains(lock.getId()));
    VolumesView volumes = VolumesView.of(proposal);
    for (NodeView node : proposal.view().nodes()) {
      for (StaleCopy copy : volumes.record().getStaleCopiesList()) {
        if (proposal.view().nodeName(copy.getNodeId()).equals(node.name())
            && volumes.activity(copy.getVolume(), node).isEmpty()
            && (isGone(proposal, copy, node) || isClaimed(proposal.view(), copy, node)))
          VolumesView.clearStale(proposal, copy.getVolume(), node.id());
      }
    }
  }

  private static boolean isGone(Proposal proposal, StaleCopy copy, NodeView node) {
    // Without attachments, the report is from before the agent had listed its engine's volumes.
    return node.ready()
        && node.status().hasAttachments()
        // Discarding a staging volume may finish an install.
        && VolumesView.of(proposal.view()).leftoverStaging(node).isEmpty()
        && !VolumeNames.isNamedByEngine(copy.getVolume())
        && !node.status().getVolumesList().contains(copy.getVolume())
        && proposal.hasReached(ProtoTimes.instant(copy.getTime()).plus(REPORT_DELAY));
  }

  private static boolean isClaimed(ClusterView view, StaleCopy copy, NodeView node) {
    // This runs all the time, and the volume's own record nearly always settles it.
    Optional<DataRecord> data =
        view.find(
            RecordKind.DATA,
            VolumeNames.slotOfUnnamed(copy.getVolume())
                .map(DataClaims::unnamedSource)
                .orElse(copy.getVolume()));
    if (data.isPresent()
        && data.get().getClaimsList().stream()
            .noneMatch(claim -> claim.getNodeId().equals(node.id()))) return false;
    return SlotVolumes.claimsOn(view, node).stream()
        .anyMatch(
            claim ->
                claim.current()
                    && claim.volume().equals(copy.getVolume())
                    && claim.stored().getTaskIdsCount() == 0);
  }

  private static void releaseAll(Proposal proposal, Predicate<VolumeLock> ended) {
    List<VolumeLock> kept =
        VolumesView.of(proposal).record().getLocksList().stream().filter(ended.negate()).toList();
    VolumesView.edit(proposal, record -> record.clearLocks().addAllLocks(kept));
  }

  private static String name(Volume volume) {
    return volume.getName() + " on " + volume.getNode();
  }
}
