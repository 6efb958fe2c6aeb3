package dev.muster.model.placement;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.rules.AgentProtocol.Feature.VOLUME_DRIVER_REPORTS;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.PlaceholderExpander;
import dev.muster.rules.PlaceholderValues;
import dev.muster.rules.VolumeDriverComparison;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.SwarmMount;
import dev.muster.store.v1.VolumeDriver;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** Finds named volumes whose driver or options on a node differ from a service's spec. */
public final class VolumeConflicts {
  /** The difference is worded to follow the volume's name, as in "has device=/a, not device=/b". */
  public record Conflict(String volume, String difference) {}

  private final ServiceView service;
  private final List<Mount> declared;

  public VolumeConflicts(ServiceView service) {
    this.service = service;
    declared =
        service.spec().getTemplate().getMountsCount() == 0
            ? List.of()
            : declared(service.current());
  }

  /** The named volumes whose driver and options the revision declares, even if as the defaults. */
  public static List<Mount> declared(RevisionRecord revision) {
    // A revision from a home of format 1 may already run on a volume that differs, and must still
    // be able to restart there.
    if (revision.getNumber() > 0 && revision.getTemplateSince() == 0) return List.of();
    List<String> undeclared = undeclared(revision);
    return TaskTemplates.withDefaults(revision.getSpec().getTemplate()).getMountsList().stream()
        .filter(mount -> mount.getType() == MOUNT_TYPE_VOLUME && !mount.getSource().isEmpty())
        .filter(
            mount -> !mount.getVolume().getExternal() && !undeclared.contains(mount.getSource()))
        .toList();
  }

  /**
   * The volumes that a Docker API client only named. Clients send an external volume and a bare
   * {@code --mount} that way, whereas a stack's own volume carries the stack's label.
   */
  private static List<String> undeclared(RevisionRecord revision) {
    return revision.getSent().getTaskTemplate().getContainerSpec().getMountsList().stream()
        .filter(mount -> mount.getType().equalsIgnoreCase("volume"))
        .filter(mount -> onlyNamed(mount.getVolumeOptions()))
        .map(SwarmMount::getSource)
        .toList();
  }

  /** The conflicts on the node. Without a slot, volumes that use Go templates are skipped. */
  public List<Conflict> on(NodeView node, OptionalInt slot) {
    return declared.stream()
        .flatMap(mount -> expanded(mount, node, slot).stream())
        .flatMap(mount -> conflict(mount, node).stream())
        .toList();
  }

  private static boolean onlyNamed(SwarmMount.Volume volume) {
    return !volume.containsLabels(MusterLabels.STACK)
        && volume.getDriverConfig().getName().isEmpty()
        && volume.getDriverConfig().getOptionsCount() == 0;
  }

  private static Optional<Conflict> conflict(Mount mount, NodeView node) {
    String name = mount.getSource();
    if (node.lacks(VOLUME_DRIVER_REPORTS) || !node.status().getVolumesList().contains(name))
      return Optional.empty();
    VolumeDriver found =
        node.status().getVolumeDriversOrDefault(name, VolumeDriver.getDefaultInstance());
    VolumeDriver wanted =
        VolumeDriverComparison.masked(VolumeDriverComparison.of(mount.getVolume()));
    return VolumeDriverComparison.satisfies(found, wanted)
        ? Optional.empty()
        : Optional.of(new Conflict(name, VolumeDriverComparison.describeMismatch(found, wanted)));
  }

  private Optional<Mount> expanded(Mount mount, NodeView node, OptionalInt slot) {
    boolean templated =
        mount.getSource().contains("{{")
            || mount.getVolume().getDriverOptionsMap().values().stream()
                .anyMatch(value -> value.contains("{{"));
    if (!templated) return Optional.of(mount);
    return slot.isEmpty() ? Optional.empty() : expand(service, mount, node, slot.getAsInt());
  }

  /** The mount as a task of the slot would have it on the node. Empty if it grows too large. */
  public static Optional<Mount> expand(ServiceView service, Mount mount, NodeView node, int slot) {
    Template facts =
        Template.newBuilder()
            .setStack(service.stack())
            .setService(service.name())
            .setServiceId(service.id())
            .putAllServiceLabels(service.spec().getLabelsMap())
            .setGlobal(service.global())
            .setNodeName(node.name())
            .setNodePlatform(node.facts().getPlatform())
            .build();
    try {
      // A future task's id cannot be in an existing volume's name, so any id will do.
      return Optional.of(
          PlaceholderExpander.expand(
                  TaskTemplate.newBuilder().addMounts(mount).build(),
                  PlaceholderValues.of(facts, slot, "TASK", node.id()))
              .getMounts(0));
    } catch (IllegalArgumentException tooLarge) {
      // The node's agent will report that the task cannot be started.
      return Optional.empty();
    }
  }
}
