package dev.muster.model.command;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;

import dev.muster.api.v1.Mount;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import java.util.ArrayList;
import java.util.List;

/**
 * Warns when a service's replicas would share a local volume, or when a volume has disappeared from
 * the node that held its data.
 */
final class VolumeWarnings {
  private VolumeWarnings() {}

  static List<String> of(Proposal proposal, ServiceView service) {
    List<String> warnings = new ArrayList<>();
    for (Mount mount : DataClaims.localMounts(service.spec())) {
      if (mount.getType() != MOUNT_TYPE_VOLUME
          || mount.getReadOnly()
          || mount.getSource().contains("{{")) continue;
      String volume = mount.getSource();
      if (service.replicas() > 1)
        warnings.add(
            service.name()
                + ": replicas on one node write the same volume "
                + volume
                + ", and each other node has one of its own");
      DataClaims.claims(proposal, volume).stream()
          .filter(
              claim ->
                  claim.getService().equals(service.name())
                      && claim.getSlot() <= service.replicas())
          .flatMap(claim -> proposal.view().node(claim.getNodeId()).stream())
          .filter(node -> isMissing(proposal.view(), node, volume))
          .map(
              node ->
                  service.name()
                      + ": volume "
                      + volume
                      + " is no longer on "
                      + node.name()
                      + ", so it starts on an empty one")
          .distinct()
          .forEach(warnings::add);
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
