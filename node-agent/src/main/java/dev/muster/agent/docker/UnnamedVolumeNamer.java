package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.VolumeNames;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Names a slot's unnamed volumes, from its spec or its image, after the slot and the path. All of
 * the slot's containers on this node then mount the same volumes, and the engine does not remove
 * them with a container.
 *
 * <p>A container of Swarm's, or from a home of format 1, has volumes that the engine named. A
 * volume cannot be renamed, so a file records which slot has adopted each of these.
 */
public final class UnnamedVolumeNamer {
  private static final int HASH_DIGITS = 12;

  private final Path file;
  private JsonObject adopted;

  private UnnamedVolumeNamer(Path file, JsonObject adopted) {
    this.file = file;
    this.adopted = adopted;
  }

  /** Reads the adopted volumes from the agent's folder. Blocks. */
  public static UnnamedVolumeNamer read(Path folder) throws IOException {
    Path file = folder.resolve("adopted-volumes.json");
    return new UnnamedVolumeNamer(
        file, new JsonObject(Files.exists(file) ? Files.readString(file) : "{}"));
  }

  static boolean namedByEngine(String volume) {
    return VolumeNames.isNamedByEngine(volume);
  }

  /** The names of a listed or inspected container's unnamed volumes, by path. */
  static Map<String, String> of(JsonObject container, Map<String, Object> labels) {
    Map<String, String> names = new TreeMap<>();
    if (labels.get(OwnershipLabels.VOLUMES) instanceof String listed) {
      new JsonObject(listed)
          .forEach(volume -> names.put(volume.getKey(), (String) volume.getValue()));
    } else {
      objectsAt(container, "Mounts")
          .filter(mount -> namedByEngine(mount.getString("Name", "")))
          .forEach(mount -> names.put(mount.getString("Destination"), mount.getString("Name")));
    }
    return names;
  }

  /** Records a listed container's engine-named volumes as its slot's. Blocks. */
  synchronized void adopt(JsonObject container) throws IOException {
    JsonObject labels = objectAt(container, "Labels");
    String[] task = labels.getString(OwnershipLabels.TASK_NAME, "").split("\\.", -1);
    if (labels.containsKey(OwnershipLabels.VOLUMES) || task.length < 3) return;
    adopt(
        labels.getString(OwnershipLabels.SERVICE_ID, ""),
        task[task.length - 2],
        of(container, labels.getMap()));
  }

  /** Records the volumes that the task takes over from Swarm as its slot's. Blocks. */
  synchronized void adopt(ContainerCreateSpec plan) throws IOException {
    adopt(
        plan.template().getServiceId(),
        Integer.toString(plan.task().getSlot()),
        plan.task().getBindings().getAdoptedVolumesMap());
  }

  private void adopt(String serviceId, String slot, Map<String, String> volumes)
      throws IOException {
    if (volumes.isEmpty()) return;
    JsonObject next = adopted.copy();
    volumes.forEach((path, name) -> next.getMap().putIfAbsent(key(serviceId, slot, path), name));
    if (next.size() == adopted.size()) return;
    DurableFiles.write(file, next.encodePrettily().getBytes(UTF_8));
    adopted = next;
  }

  /**
   * The volume names for the task's next container, by path. Empty if the data is disposable: the
   * engine then names the volumes, and removes them with the container.
   *
   * @param imagePaths the normalized paths that the image declares as volumes
   */
  synchronized Map<String, String> names(ContainerCreateSpec plan, Collection<String> imagePaths) {
    Template template = plan.template();
    Map<String, String> names = new TreeMap<>();
    String data =
        template.getServiceLabelsOrDefault(
            MusterLabels.DATA, template.getTask().getLabelsOrDefault(MusterLabels.DATA, ""));
    if (data.equals(MusterLabels.DATA_DISPOSABLE)) return names;
    Set<String> paths = new HashSet<>(imagePaths);
    // The engine cannot change a volume's driver or options, so they are hashed into the name.
    Map<String, String> drivers = new HashMap<>();
    template.getTask().getFilesList().stream().map(FileMount::getTarget).forEach(paths::remove);
    for (Mount mount : template.getTask().getMountsList()) {
      if (isUnnamed(mount)) paths.add(mount.getTarget());
      else paths.remove(mount.getTarget());
      VolumeOptions volume = mount.getVolume();
      if (!volume.getDriver().isEmpty() || volume.getDriverOptionsCount() > 0)
        drivers.put(
            mount.getTarget(), volume.getDriver() + new TreeMap<>(volume.getDriverOptionsMap()));
    }
    String slot = Integer.toString(plan.task().getSlot());
    for (String path : paths) {
      String key = key(template.getServiceId(), slot, path);
      String hash =
          Hashing.sha256()
              .hashString(key + drivers.getOrDefault(path, ""), UTF_8)
              .toString()
              .substring(0, HASH_DIGITS);
      String hint = path.substring(path.lastIndexOf('/') + 1).replaceAll("[^\\w-]", "_");
      String name = "%s.%s.%.32s.%s".formatted(template.getService(), slot, hint, hash);
      names.put(path, adopted.getString(key, name));
    }
    return names;
  }

  /** Returns the template with these volumes mounted by name. */
  static TaskTemplate withNamedMounts(TaskTemplate given, Map<String, String> names) {
    TaskTemplate.Builder task = given.toBuilder();
    Map<String, String> remaining = new TreeMap<>(names);
    for (Mount.Builder mount : task.getMountsBuilderList()) {
      String name = remaining.remove(mount.getTarget());
      if (name != null && isUnnamed(mount.build())) mount.setSource(name);
    }
    remaining.forEach(
        (path, name) ->
            task.addMountsBuilder().setType(MOUNT_TYPE_VOLUME).setSource(name).setTarget(path));
    return task.build();
  }

  private static boolean isUnnamed(Mount mount) {
    return mount.getType() == MOUNT_TYPE_VOLUME && mount.getSource().isEmpty();
  }

  private static String key(String serviceId, String slot, String path) {
    return serviceId + "." + slot + ":" + path;
  }
}
