package dev.muster.loader.spec;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_TMPFS;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;

import com.google.common.base.Splitter;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MountType;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.ConfigValue;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads a service's "volumes" and "tmpfs" into mounts. */
final class MountReader {
  private static final Map<String, MountType> TYPES =
      Map.of("volume", MOUNT_TYPE_VOLUME, "bind", MOUNT_TYPE_BIND, "tmpfs", MOUNT_TYPE_TMPFS);

  private static final Pattern DRIVE = Pattern.compile("[A-Za-z]:(\\\\|/[^:]*:/)");

  private record Entry(Mount mount, ConfigValue item) {}

  private final TopLevelVolumes volumes;
  private final StackFileSystem fileSystem;
  private final RelativeBinds relativeBinds;
  private final ExpansionLimit sizeLimit;

  MountReader(
      TopLevelVolumes volumes,
      StackFileSystem fileSystem,
      RelativeBinds relativeBinds,
      ExpansionLimit sizeLimit) {
    this.relativeBinds = relativeBinds;
    this.volumes = volumes;
    this.fileSystem = fileSystem;
    this.sizeLimit = sizeLimit;
  }

  /** Adds the mounts to the task. {@link RelativeBinds} later turns some of them into configs. */
  void read(ConfigValue service, TaskTemplate.Builder task) {
    Map<String, Entry> byTarget = new LinkedHashMap<>();
    service.read(
        "volumes",
        list ->
            list.forEachItem(
                item -> add(item, item.isMapping() ? longForm(item) : shortForm(item), byTarget)));
    service.read(
        "tmpfs",
        list ->
            list.normalized(KeyDefinition.MergeRule.LIST)
                .forEachItem(item -> add(item, tmpfs(item), byTarget)));
    for (Entry entry : byTarget.values()) {
      task.addMounts(entry.mount);
      if (entry.mount.getType() == MOUNT_TYPE_BIND)
        relativeBinds.add(entry.item, entry.mount, task);
    }
  }

  // Warns of a duplicate target only within one file, since a later file replaces a mount on
  // purpose.
  private void add(ConfigValue item, Mount mount, Map<String, Entry> byTarget) {
    sizeLimit.spend(item.location(), mount.getSerializedSize());
    Entry earlier = byTarget.put(mount.getTarget(), new Entry(mount, item));
    if (earlier != null
        && earlier.item.location().file().equals(item.location().file())
        && !earlier.mount.equals(mount)) {
      item.warn(
          "replaces the mount at "
              + mount.getTarget()
              + " on line "
              + earlier.item.location().line());
    }
  }

  /** [SOURCE:]TARGET[:OPTIONS]. */
  private Mount shortForm(ConfigValue item) {
    if (DRIVE.matcher(item.text()).lookingAt()) {
      throw item.invalid(
          "'" + item.text() + "' begins with a Windows drive; write the node's path");
    }
    List<String> parts = Splitter.on(':').splitToList(item.text());
    if (parts.size() > 3 || parts.contains("")) {
      throw item.invalid("'" + item.text() + "' is not SOURCE:TARGET or SOURCE:TARGET:OPTIONS");
    }
    String source = parts.size() == 1 ? "" : parts.get(0);
    boolean path = source.startsWith("/") || source.startsWith(".") || source.startsWith("~");
    Mount.Builder mount = path ? bind(item, source) : volumes.mount(source, item);
    if (path) mount.getBindBuilder().setCreateHostPath(true);
    mount.setTarget(target(item, parts.get(parts.size() == 1 ? 0 : 1)));
    if (parts.size() == 3) MountOptionsReader.shortForm(item, parts.get(2), mount);
    return mount.build();
  }

  private Mount longForm(ConfigValue item) {
    MountType type = item.required("type").choice(TYPES);
    Optional<ConfigValue> source = item.find("source");
    Mount.Builder mount;
    if (type == MOUNT_TYPE_VOLUME) {
      mount = volumes.mount(source.map(ConfigValue::text).orElse(""), source.orElse(item));
    } else if (type == MOUNT_TYPE_BIND) {
      mount = bind(item.required("source"), item.required("source").text());
    } else {
      if (source.isPresent()) throw source.get().invalid("a tmpfs has no source");
      mount = Mount.newBuilder().setType(type);
    }
    MountOptionsReader.longForm(item, mount);
    ConfigValue target = item.required("target");
    return mount.setTarget(target(target, target.text())).build();
  }

  /** TARGET[:OPTIONS]. */
  private static Mount tmpfs(ConfigValue item) {
    String[] parts = item.text().split(":", 2);
    var mount = Mount.newBuilder().setType(MOUNT_TYPE_TMPFS).setTarget(target(item, parts[0]));
    if (parts.length == 2) MountOptionsReader.tmpfs(item, parts[1], mount);
    return mount.build();
  }

  private Mount.Builder bind(ConfigValue at, String source) {
    if (source.isEmpty()) throw at.invalid("the path is empty");
    KeyValueReader.checkTemplate(at, source);
    return Mount.newBuilder()
        .setType(MOUNT_TYPE_BIND)
        .setSource(
            source.startsWith("/") ? source : fileSystem.absolutePath(source, at.location()));
  }

  // The path is inside the container, so it is normalized without this machine's path rules.
  static String target(ConfigValue at, String path) {
    if (!path.startsWith("/")) throw at.invalid("the target '" + path + "' must begin with '/'");
    String clean = com.google.common.io.Files.simplifyPath(KeyValueReader.checkTemplate(at, path));
    if (clean.equals("/")) throw at.invalid("nothing can be mounted at '/'");
    return clean;
  }
}
