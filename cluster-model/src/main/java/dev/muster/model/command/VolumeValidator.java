package dev.muster.model.command;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.VolumeConflicts;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.VolumeDriverComparison;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * Checks a service's named volumes. Rejects a revision before any task is stopped for it, if one of
 * them exists on an eligible node with another driver or other options. The scheduler and the agent
 * check again, for volumes that nodes report later.
 */
public final class VolumeValidator {
  private static final int CONFLICTS_SHOWN = 10;

  private VolumeValidator() {}

  /** Whether a deploy of the stack would pass, judging by the nodes' latest reports. */
  public static boolean passes(ClusterView view, String stack, StackSpec spec) {
    return spec.getServicesList().stream()
        .map(service -> RevisionRecord.newBuilder().setSpec(service).build())
        .allMatch(revision -> conflicts(view, stack, revision).isEmpty());
  }

  /** Throws an {@link ApiException} that lists the revision's conflicts, if it has any. */
  static void validate(ClusterView view, String stack, RevisionRecord revision) {
    Map<String, String> volumeByLine = conflicts(view, stack, revision);
    if (volumeByLine.isEmpty()) return;
    throw ApiException.refused(
        volumeByLine.keySet().stream().limit(CONFLICTS_SHOWN).collect(joining("\n", "", "\n"))
            + VolumeDriverComparison.remedy(volumeByLine.values().iterator().next()));
  }

  /** Maps each error line to its volume. Scaling to zero is always allowed, to free the volumes. */
  private static Map<String, String> conflicts(
      ClusterView view, String stack, RevisionRecord revision) {
    ServiceSpec spec = revision.getSpec();
    String name = spec.getName();
    boolean scaledToZero = !ServiceSpecs.isGlobal(spec) && ServiceSpecs.replicas(spec) == 0;
    if (spec.getTemplate().getMountsCount() == 0 || scaledToZero) return Map.of();
    var service =
        new ServiceView(
            ServiceRecord.newBuilder()
                .setId(view.service(name).map(ServiceView::id).orElse(""))
                .setName(name)
                .setStack(stack)
                .addRevisions(revision)
                .build());
    var conflicts = new VolumeConflicts(service);
    var nodeFilter = new NodeFilter(service);
    Map<String, String> volumeByLine = new LinkedHashMap<>();
    for (NodeView node : view.nodes()) {
      // Skip a node that is down, since nobody could fix a volume there.
      if (node.down() || !nodeFilter.allows(node.record())) continue;
      for (var found :
          slotsOn(view, node, name).flatMap(slot -> conflicts.on(node, slot).stream()).toList()) {
        String line =
            name + ": volume " + found.volume() + " on " + node.name() + " " + found.difference();
        volumeByLine.put(line, found.volume());
      }
    }
    return volumeByLine;
  }

  private static Stream<OptionalInt> slotsOn(ClusterView view, NodeView node, String service) {
    return Stream.concat(
        Stream.of(OptionalInt.empty()),
        view.tasksOn(node.id()).stream()
            .filter(task -> task.wanted() && task.service().equals(service))
            .map(task -> OptionalInt.of(task.slot())));
  }

  /**
   * Warns when a service's replicas would share a local volume, or when a volume has disappeared
   * from the node that held its data.
   */
  static List<String> warnings(Proposal proposal, ServiceView service) {
    List<String> warnings = new ArrayList<>();
    for (Mount mount : DataClaims.localMounts(service.spec())) {
      if (mount.getType() != MOUNT_TYPE_VOLUME
          || mount.getReadOnly()
          || mount.getSource().contains("{{")) continue;
      String volume = mount.getSource();
      if (service.replicas() > 1)
        warnings.add(
            "%s: replicas on one node write the same volume %s, and each other node has one of its own"
                .formatted(service.name(), volume));
      // The data of a volume with a device lies there, and outlasts the volume.
      if (mount.getVolume().getDriverOptionsOrDefault("device", "").startsWith("/")) continue;
      DataClaims.ofCurrentSlots(proposal, service, volume)
          .flatMap(claim -> proposal.view().node(claim.getNodeId()).stream())
          .filter(node -> isMissing(proposal.view(), node, volume))
          .map(NodeView::name)
          .distinct()
          .map(node -> service.name() + ": volume " + volume + " is no longer on " + node)
          .forEach(fact -> warnings.add(fact + ", so it starts on an empty one"));
    }
    return warnings;
  }

  /**
   * Whether the node has lost the volume. A volume that a task uses counts as present, since it may
   * be newer than the node's last report.
   */
  private static boolean isMissing(ClusterView view, NodeView node, String volume) {
    return node.ready()
        && !node.status().getVolumesList().contains(volume)
        && view.tasksOn(node.id()).stream()
            .noneMatch(task -> !task.finished() && task.record().getDataList().contains(volume));
  }
}
