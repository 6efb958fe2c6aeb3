package dev.muster.model.volume;

import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;

import dev.muster.api.v1.Hook;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MovedSlot;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.spec.HookImages;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.NodeFacts;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.stream.Stream;

/**
 * Says why a service, a source or a target cannot take part in a move. Each answer is empty if it
 * can.
 */
final class VolumeMoveObstacles {
  /** Slots that share volumes on one node, and so can only move together. */
  record Group(NodeView source, List<MovedSlot> slots, SortedSet<String> volumes) {}

  private final Proposal proposal;
  private final ClusterView view;

  VolumeMoveObstacles(Proposal proposal) {
    this.proposal = proposal;
    this.view = proposal.view();
  }

  Optional<String> ofService(ServiceView service) {
    if (service.removed()) return Optional.of("it is being removed");
    if (service.global())
      return Optional.of("a global service has a task and a volume on each node");
    if (hasDataLabel(service))
      return Optional.of("its label " + MusterLabels.DATA + " says that no node keeps it");
    if (service.record().hasHandover()) return Optional.of("it is being imported from Swarm");
    if (service.current().getRecovered())
      return Optional.of("it is newer than the restored backup; deploy it again first");
    if (view.replicasOf(service.name()).stream()
        .anyMatch(task -> task.active() && !service.upToDate(task)))
      return Optional.of("its rollout is not finished");
    for (ServiceView other : view.liveServices().toList()) {
      List<String> partners = TaskTemplates.partners(other.spec().getTemplate());
      if (partners.contains(service.name())
          || (other.name().equals(service.name()) && !partners.isEmpty()))
        return Optional.of(
            other.name()
                + " runs beside "
                + String.join(", ", partners)
                + ", through volumes_from or network_mode");
    }
    for (Mount mount : DataClaims.localMounts(service.spec())) {
      if (mount.getType() == MOUNT_TYPE_BIND)
        return Optional.of(
            "it writes the host path " + mount.getSource() + ", and only volumes are moved");
      if (mount.getVolume().getDriverOptionsCount() > 0)
        return Optional.of(hasOptions(mount.getSource()));
    }
    return Optional.empty();
  }

  Optional<String> ofSource(Group group) {
    // A leader of an earlier release would start the task that waits on the target.
    if (view.nodes().stream()
        .anyMatch(
            node ->
                node.record().getManager() && node.lacks(AgentProtocol.Feature.VOLUME_TRANSFERS)))
      return Optional.of("every manager must be upgraded first");
    return nodeObstacle(group.source()).or(() -> volumeObstacle(group));
  }

  private Optional<String> volumeObstacle(Group group) {
    for (String volume : group.volumes()) {
      if (group.source().status().containsVolumeDrivers(volume))
        return Optional.of(hasOptions(volume));
      Optional<String> obstacle =
          VolumesView.of(proposal)
              .activity(volume, group.source())
              .or(() -> otherUser(view, group.slots(), volume, group.source()));
      if (obstacle.isPresent()) return obstacle;
    }
    return Optional.empty();
  }

  Optional<String> ofTarget(Group group, NodeView target) {
    if (target.record().getAvailability() == AVAILABILITY_PAUSE) return Optional.of("it is paused");
    if (target.inMaintenance()) return Optional.of(NodeMaintenance.REJECTION);
    NodeFacts from = group.source().facts();
    if (from.getRemappedUid() != target.facts().getRemappedUid()
        || from.getRemappedGid() != target.facts().getRemappedGid())
      return Optional.of("its engine's userns-remap differs, so the files would have other owners");
    Stream<Optional<String>> ofSlots =
        group.slots().stream().map(slot -> slotObstacle(slot, group.source(), target));
    Stream<Optional<String>> ofVolumes =
        group.volumes().stream()
            .map(
                volume ->
                    VolumesView.of(proposal)
                        .activity(volume, target)
                        .or(() -> targetConflict(view, group.slots(), volume, target)));
    return nodeObstacle(target)
        .or(() -> Stream.concat(ofSlots, ofVolumes).flatMap(Optional::stream).findFirst());
  }

  private Optional<String> slotObstacle(MovedSlot slot, NodeView source, NodeView target) {
    ServiceView service = proposal.service(slot.getService());
    if (!SlotVolumes.of(view, service, slot.getSlot(), source)
        .equals(SlotVolumes.of(view, service, slot.getSlot(), target)))
      return Optional.of("a volume of " + service.name() + " is named after its node");
    return new NodeFilter(service)
        .rejectionReason(target.record())
        .or(
            () ->
                HookImages.rejectionReason(service.current(), target.record(), Hook::getPerReplica))
        .map(reason -> reason + " (for " + service.name() + ")");
  }

  private static Optional<String> nodeObstacle(NodeView node) {
    if (!node.ready()) return Optional.of(node.notReadyReason());
    return node.lacks(AgentProtocol.Feature.VOLUME_TRANSFERS)
        ? Optional.of("its agent must be upgraded first")
        : Optional.empty();
  }

  static boolean hasDataLabel(ServiceView service) {
    return !ServiceSpecs.labelValue(service.spec(), MusterLabels.DATA).isEmpty();
  }

  private static String hasOptions(String volume) {
    return volume
        + " has a driver or options of its own, so its data is not in the engine's folder";
  }

  /** A task or a claim of another slot, which the move would cut off from the volume. */
  static Optional<String> otherUser(
      ClusterView view, List<MovedSlot> slots, String volume, NodeView node) {
    Stream<String> claiming =
        SlotVolumes.claimsOn(view, node).stream()
            .filter(claim -> claim.current() && claim.volume().equals(volume))
            .map(SlotVolumes.Claim::slotName);
    Stream<String> mounting =
        SlotVolumes.users(view, volume, node).stream()
            .map(task -> task.service() + "." + task.slot());
    return Stream.concat(claiming, mounting)
        .filter(
            user ->
                slots.stream()
                    .noneMatch(slot -> user.equals(slot.getService() + "." + slot.getSlot())))
        .findFirst()
        .map(user -> user + " uses " + volume + " there, and cannot move along");
  }

  /** Only a stale copy, or one of the slots' own earlier unnamed volumes, is set aside unasked. */
  static Optional<String> targetConflict(
      ClusterView view, List<MovedSlot> slots, String volume, NodeView target) {
    if (otherUser(view, slots, volume, target).isPresent())
      return Optional.of("another slot uses a volume named " + volume + " there");
    boolean replaceable =
        VolumeNames.slotOfUnnamed(volume).isPresent()
            || VolumesView.of(view).staleCopy(volume, target).isPresent();
    return replaceable || !target.status().getVolumesList().contains(volume)
        ? Optional.empty()
        : Optional.of(
            "it has another volume named "
                + volume
                + ". Remove that first, after `muster volume export` if it matters");
  }
}
