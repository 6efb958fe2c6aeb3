package dev.muster.model.spec;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.rules.FileTemplates;
import dev.muster.rules.HookKind;
import dev.muster.rules.VolumeSubpaths;
import dev.muster.store.v1.RevisionRecord;
import java.util.Optional;

/**
 * Finds what an agent of the last release would silently get wrong: it would mount a whole volume,
 * leave a template as it is, skip a hook, or put a task on the default bridge.
 */
public final class NewAgentFeatures {
  private NewAgentFeatures() {}

  /** Names the first such feature that the revision uses, by its key in a stack file. */
  public static Optional<String> usedBy(RevisionRecord revision) {
    TaskTemplate template = revision.getSpec().getTemplate();
    if (VolumeSubpaths.usedBy(template)) return Optional.of("subpath");
    if (!template.getNetworkOf().isEmpty()) return Optional.of("network_mode: service:");
    if (template.getVolumesFromCount() > 0) return Optional.of("volumes_from");
    Optional<String> hook = HookKind.usedBy(template).findFirst().map(HookKind::key);
    if (hook.isPresent()) return hook;
    // Such an agent neither reports nor checks what an existing volume leads to.
    if (revision.hasVolumeGrants()
        && template.getMountsList().stream().anyMatch(NewAgentFeatures::isNamedVolume))
      return Optional.of("volumes");
    return revision.getContentsMap().values().stream()
        .filter(FileTemplates::isTemplate)
        .findFirst()
        .map(content -> "template_driver");
  }

  private static boolean isNamedVolume(Mount mount) {
    return mount.getType() == MOUNT_TYPE_VOLUME && !mount.getSource().isEmpty();
  }
}
