package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.EngineException;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.rules.DockerSocketPaths;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * Gives a task that mounts the engine's socket the gateway's on a manager, and the agent's on a
 * worker. A mounted socket stops working when its listener restarts, so the task gets a mount of
 * the socket's folder and a symlink into that folder. A read-only mount does not stop writes to a
 * socket, so such a task gets one that refuses them. Where no symlink can be placed, a worker's
 * task keeps the engine's socket, which outlasts the agent.
 */
record DockerSocketMountRedirect(GatewayApiSocket api) {
  /** Where the symlink goes: the folder to unpack its archive in, and the rest of its path. */
  record Link(String root, String name) {
    byte[] archive() throws IOException {
      var bytes = new ByteArrayOutputStream();
      try (var tar = new TarArchiveOutputStream(bytes)) {
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        var link = new TarArchiveEntry(name, TarConstants.LF_SYMLINK);
        link.setLinkName(MOUNT_POINT + "/" + DockerSocketPaths.NAME);
        tar.putArchiveEntry(link);
        tar.closeArchiveEntry();
      }
      return bytes.toByteArray();
    }
  }

  private static final String MOUNT_POINT = "/.muster";

  private static final Set<String> ENGINE_SOCKET_PATHS =
      Set.of("/var/run/docker.sock", "/run/docker.sock");

  /**
   * Returns the plan unchanged on a host that serves no socket. May block.
   *
   * @param engineSees whether the engine's host has a path, as it may not if the agent is in a
   *     container
   */
  ContainerCreateSpec redirect(ContainerCreateSpec plan, Predicate<Path> engineSees)
      throws IOException {
    TaskTemplate task = plan.template().getTask();
    List<Mount> sockets =
        task.getMountsList().stream().filter(DockerSocketMountRedirect::isEngineSocket).toList();
    if (sockets.isEmpty()) return plan;
    boolean readOnly = sockets.stream().allMatch(Mount::getReadOnly);
    if (api.awaitAvailable()) {
      Path folder = api.folder(readOnly);
      String socket = folder.resolve(DockerSocketPaths.NAME).toString();
      return plan.withTaskTemplate(
          redirect(task, folder, mount -> mount.toBuilder().setSource(socket).clearBind().build()));
    }
    // The engine's own socket would make the task root on a manager.
    if (readOnly && api.isManager())
      throw EngineException.refused(
          "it mounts the Docker socket read-only, and this manager's gateway serves no socket");
    return api.workerFolder()
        .filter(own -> engineSees.test(own.resolve(DockerSocketPaths.NAME)))
        .map(own -> plan.withTaskTemplate(redirect(task, own, UnaryOperator.identity())))
        .orElse(plan);
  }

  /** Whether the inspected container has the socket's folder mounted. */
  static boolean hasSocketFolder(JsonObject container) {
    return objectsAt(container, "Mounts")
        .anyMatch(mount -> MOUNT_POINT.equals(mount.getString("Destination")));
  }

  /** The operator gives what becomes of a socket's mount for which no symlink can be placed. */
  private static TaskTemplate redirect(
      TaskTemplate task, Path folder, UnaryOperator<Mount> unlinked) {
    TaskTemplate.Builder redirected = task.toBuilder().clearMounts();
    Map<String, Mount> added = new TreeMap<>();
    for (Mount mount : task.getMountsList()) {
      if (!isEngineSocket(mount)) redirected.addMounts(mount);
      else if (link(task, mount).isEmpty()) redirected.addMounts(unlinked.apply(mount));
    }
    for (Link link : links(task)) {
      added.put(MOUNT_POINT, folderMount(folder));
      // The engine can copy into a read-only container only through a volume.
      String root = link.root();
      if (!root.equals("/"))
        added.put(root, Mount.newBuilder().setType(MOUNT_TYPE_VOLUME).setTarget(root).build());
    }
    return redirected.addAllMounts(added.values()).build();
  }

  private static Mount folderMount(Path folder) {
    return Mount.newBuilder()
        .setType(MOUNT_TYPE_BIND)
        .setSource(folder.toString())
        .setTarget(MOUNT_POINT)
        .setReadOnly(true)
        .build();
  }

  static List<Link> links(TaskTemplate task) {
    return task.getMountsList().stream()
        .filter(DockerSocketMountRedirect::isEngineSocket)
        .flatMap(mount -> link(task, mount).stream())
        .toList();
  }

  private static boolean isEngineSocket(Mount mount) {
    return mount.getType() == MOUNT_TYPE_BIND && ENGINE_SOCKET_PATHS.contains(mount.getSource());
  }

  /** Empty if the symlink cannot be placed, or if another mount would hide it. */
  private static Optional<Link> link(TaskTemplate task, Mount socket) {
    String target = socket.getTarget();
    boolean covered =
        task.getMountsList().stream()
            .anyMatch(
                other ->
                    normalizeRunPath(target).startsWith(normalizeRunPath(other.getTarget()) + "/"));
    if (covered) return Optional.empty();
    int cut = task.getContainer().getReadOnly() ? target.lastIndexOf('/') : 0;
    if (task.getContainer().getReadOnly() && cut == 0) return Optional.empty();
    return Optional.of(
        new Link(cut == 0 ? "/" : target.substring(0, cut), target.substring(cut + 1)));
  }

  /** In most images, /var/run is a link to /run. */
  private static String normalizeRunPath(String path) {
    return path.replaceFirst("^/var/run(?=/|$)", "/run");
  }
}
