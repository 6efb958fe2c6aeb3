package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.agent.engine.EngineException.refused;
import static java.util.Objects.requireNonNull;

import io.vertx.core.json.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Where a copy can read and write in a container. The engine does not see what a container has in
 * memory: it would read and write the files beneath such a mount, and report success.
 */
record ContainerMounts(Map<ContainerPath, Access> mounts) {
  enum Access {
    WRITABLE,
    READ_ONLY,
    IN_MEMORY
  }

  /** The function gives the real path of a mount's target, which may lie behind a link. */
  static ContainerMounts of(JsonObject container, Function<String, ContainerPath> realPath) {
    Map<ContainerPath, Access> mounts = new LinkedHashMap<>();
    JsonObject settings = objectAt(container, "HostConfig");
    boolean readOnly = settings.getBoolean("ReadonlyRootfs", false);
    mounts.put(ContainerPath.ROOT, readOnly ? Access.READ_ONLY : Access.WRITABLE);
    Stream.concat(
            Stream.of("/proc", "/sys", "/dev").map(ContainerPath.ROOT::resolve),
            objectAt(settings, "Tmpfs").fieldNames().stream().map(realPath))
        .forEach(target -> mounts.put(target, Access.IN_MEMORY));
    for (JsonObject mount : objectsAt(container, "Mounts").toList()) {
      Access access = mount.getBoolean("RW", true) ? Access.WRITABLE : Access.READ_ONLY;
      mounts.put(
          realPath.apply(mount.getString("Destination")),
          "tmpfs".equals(mount.getString("Type")) ? Access.IN_MEMORY : access);
    }
    return new ContainerMounts(mounts);
  }

  void requireReadable(ContainerPath path) {
    if (access(path) == Access.IN_MEMORY)
      throw refused(
          path
              + " is on a tmpfs or one of the kernel's file systems, which the engine cannot reach."
              + " Use `muster exec` with cat or tar");
  }

  void requireWritable(ContainerPath path) {
    requireReadable(path);
    if (access(path) == Access.READ_ONLY) throw refused(path + " is read-only");
  }

  /** Whether a mount is at exactly this path, so that the path cannot be replaced. */
  boolean isMountPoint(ContainerPath path) {
    return mounts.containsKey(path);
  }

  /** The mounts below the folder whose files an archive of it lacks. */
  List<ContainerPath> inMemoryBelow(ContainerPath folder) {
    return mounts.keySet().stream()
        .filter(target -> target.isWithin(folder) && access(target) == Access.IN_MEMORY)
        .toList();
  }

  private Access access(ContainerPath path) {
    ContainerPath at = path;
    while (!mounts.containsKey(at)) at = at.parent();
    return requireNonNull(mounts.get(at));
  }
}
