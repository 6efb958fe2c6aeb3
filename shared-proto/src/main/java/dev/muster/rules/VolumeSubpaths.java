package dev.muster.rules;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;

import com.google.common.primitives.Ints;
import dev.muster.api.v1.MountOrBuilder;
import dev.muster.api.v1.TaskTemplate;
import java.util.List;
import java.util.Optional;

/** Rules for mounting a part of a volume. */
public final class VolumeSubpaths {
  /** An older engine drops the subpath without a word, and mounts the whole volume. */
  public static final int FIRST_ENGINE = 26;

  private VolumeSubpaths() {}

  /** Why the mount's subpath is not valid; empty if it is, or if there is none. */
  public static Optional<String> validate(MountOrBuilder mount) {
    String subpath = mount.getVolume().getSubpath();
    if (subpath.isEmpty()) return Optional.empty();
    if (mount.getType() != MOUNT_TYPE_VOLUME || mount.getSource().isEmpty())
      return Optional.of("only a named volume can have a subpath");
    return subpath.startsWith("/") || List.of(subpath.split("/", -1)).contains("..")
        ? Optional.of("the subpath '" + subpath + "' must be relative, and have no '..'")
        : Optional.empty();
  }

  public static boolean usedBy(TaskTemplate task) {
    return task.getMountsList().stream()
        .anyMatch(mount -> !mount.getVolume().getSubpath().isEmpty());
  }

  /** Whether an engine of this version, as in "28.1.1", can mount a subpath. */
  public static boolean supportedBy(String engineVersion) {
    Integer major = Ints.tryParse(engineVersion.replaceFirst("\\..*", ""));
    return major != null && major >= FIRST_ENGINE;
  }
}
