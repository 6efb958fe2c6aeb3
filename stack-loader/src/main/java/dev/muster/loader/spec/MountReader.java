package dev.muster.loader.spec;

import static com.google.common.io.Files.simplifyPath;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_TMPFS;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.loader.diagnostics.SpellingSuggestion.undeclared;
import static dev.muster.loader.spec.KeyValueReader.checkTemplate;

import com.google.common.base.Splitter;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MountType;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.values.YamlCursor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads the stack's volumes, and each service's "volumes" and "tmpfs", into mounts. */
final class MountReader {
  static final Map<String, MountType> TYPES =
      Map.of("volume", MOUNT_TYPE_VOLUME, "bind", MOUNT_TYPE_BIND, "tmpfs", MOUNT_TYPE_TMPFS);

  private static final Pattern DRIVE = Pattern.compile("[A-Za-z]:(\\\\|/[^:]*:/)");

  private record Entry(Mount mount, YamlCursor item) {}

  private final MergedComposeTree stack;
  private final RelativeBindResolver relativeBinds;
  private final ExpansionLimit sizeLimit;
  private final Map<String, Mount> volumes = new HashMap<>();

  MountReader(
      MergedComposeTree stack, RelativeBindResolver relativeBinds, ExpansionLimit sizeLimit) {
    this.stack = stack;
    this.relativeBinds = relativeBinds;
    this.sizeLimit = sizeLimit;
    stack.root().read("volumes", this::declareVolumes);
  }

  /**
   * Adds the mounts to the task. {@link RelativeBindResolver} later turns some of them into
   * configs.
   */
  void read(YamlCursor service, TaskTemplate.Builder task) {
    Map<String, Entry> byTarget = new LinkedHashMap<>();
    service.readItems(
        "volumes",
        item -> add(item, item.isMapping() ? longForm(item) : shortForm(item), byTarget));
    service.read(
        "tmpfs", list -> list.asList().forEachItem(item -> add(item, tmpfs(item), byTarget)));
    for (Entry entry : byTarget.values()) {
      task.addMounts(entry.mount);
      if (entry.mount.getType() == MOUNT_TYPE_BIND)
        relativeBinds.add(entry.item, entry.mount, task);
    }
  }

  // Warns of a duplicate target only within one file, since a later file replaces a mount on
  // purpose.
  private void add(YamlCursor item, Mount mount, Map<String, Entry> byTarget) {
    sizeLimit.spend(item.location(), mount.getSerializedSize());
    Entry earlier = byTarget.put(mount.getTarget(), new Entry(mount, item));
    if (earlier != null
        && earlier.item.location().file().equals(item.location().file())
        && !earlier.mount.equals(mount)) {
      int line = earlier.item.location().line();
      item.warn("replaces the mount at " + mount.getTarget() + " on line " + line);
    }
  }

  /** [SOURCE:]TARGET[:OPTIONS]. */
  private Mount shortForm(YamlCursor item) {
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
    Mount.Builder mount = path ? bind(item, source) : volumeMount(source, item);
    if (path) mount.getBindBuilder().setCreateHostPath(true);
    mount.setTarget(target(item, parts.get(parts.size() == 1 ? 0 : 1)));
    if (parts.size() == 3) MountOptionsReader.shortForm(item, parts.get(2), mount);
    return mount.build();
  }

  private Mount longForm(YamlCursor item) {
    MountType type = item.required("type").choice(TYPES);
    Optional<YamlCursor> source = item.find("source");
    Mount.Builder mount;
    if (type == MOUNT_TYPE_VOLUME) {
      mount = volumeMount(source.map(YamlCursor::text).orElse(""), source.orElse(item));
    } else if (type == MOUNT_TYPE_BIND) {
      mount = bind(item.required("source"), item.required("source").text());
    } else {
      if (source.isPresent()) throw source.get().invalid("a tmpfs has no source");
      mount = Mount.newBuilder().setType(type);
    }
    MountOptionsReader.longForm(item, mount);
    YamlCursor target = item.required("target");
    return mount.setTarget(target(target, target.text())).build();
  }

  /** TARGET[:OPTIONS]. */
  private static Mount tmpfs(YamlCursor item) {
    String[] parts = item.text().split(":", 2);
    var mount = Mount.newBuilder().setType(MOUNT_TYPE_TMPFS).setTarget(target(item, parts[0]));
    if (parts.length == 2) MountOptionsReader.tmpfs(item, parts[1], mount);
    return mount.build();
  }

  private Mount.Builder bind(YamlCursor at, String source) {
    if (source.isEmpty()) throw at.invalid("the path is empty");
    checkTemplate(at, source);
    return Mount.newBuilder().setType(MOUNT_TYPE_BIND).setSource(hostPath(at, source));
  }

  // The path is inside the container, so it is normalized without this machine's path rules.
  static String target(YamlCursor at, String path) {
    if (!path.startsWith("/")) throw at.invalid("the target '" + path + "' must begin with '/'");
    String clean = simplifyPath(checkTemplate(at, path));
    if (clean.equals("/")) throw at.invalid("nothing can be mounted at '/'");
    return clean;
  }

  /**
   * Reads the top-level "volumes". Each becomes a partial mount, to which a service adds its target
   * and options.
   */
  private void declareVolumes(YamlCursor all) {
    // Declare every key first, so that an invalid volume causes no further errors in the services
    // that use it.
    all.fields().keySet().forEach(key -> volumes.put(key, Mount.getDefaultInstance()));
    all.forEachField((key, from) -> volumes.put(key, volume(key, from)));
  }

  /** Starts a mount of the volume with this key, or of an anonymous volume if the key is empty. */
  private Mount.Builder volumeMount(String key, YamlCursor use) {
    Mount mount = key.isEmpty() ? Mount.getDefaultInstance() : volumes.get(key);
    if (mount != null) return mount.toBuilder().setType(MOUNT_TYPE_VOLUME);
    if (key.contains("/"))
      throw use.invalid("'" + key + "' is no volume; write './" + key + "' for a path");
    throw use.invalid(undeclared(key, "volumes", volumes.keySet()));
  }

  private Mount volume(String key, YamlCursor from) {
    TopLevelDeclaration declaration = TopLevelDeclaration.read(stack.name(), key, from);
    String name = checkTemplate(from.find("name").orElse(from), declaration.name());
    var mount = Mount.newBuilder().setSource(name);
    if (declaration.external())
      return mount.setVolume(VolumeOptions.newBuilder().setExternal(true)).build();
    from.read("driver", driver -> mount.getVolumeBuilder().setDriver(driver.text()));
    from.read("labels", labels -> MountOptionsReader.volumeLabels(labels, mount));
    from.read("driver_opts", options -> driverOptions(options, mount));
    return mount.build();
  }

  private void driverOptions(YamlCursor options, Mount.Builder mount) {
    Map<String, String> given = KeyValueReader.pairs(options);
    given.values().forEach(value -> checkTemplate(options, value));
    boolean local = Set.of("", "local").contains(mount.getVolume().getDriver());
    // As in Compose, the "device" of a local volume with "o: bind" may be a relative path.
    if (local && "bind".equals(given.get("o")))
      given.computeIfPresent("device", (key, path) -> hostPath(options, path));
    if (!given.isEmpty()) mount.getVolumeBuilder().putAllDriverOptions(given);
  }

  private String hostPath(YamlCursor at, String path) {
    return path.startsWith("/") ? path : stack.fileSystem().absolutePath(path, at.location());
  }
}
