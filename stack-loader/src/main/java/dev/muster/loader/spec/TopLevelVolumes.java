package dev.muster.loader.spec;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.loader.merge.MergedStack;
import dev.muster.loader.values.ConfigValue;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Reads the top-level "volumes" section. Each volume becomes a partial mount, to which a service
 * adds its target and options.
 */
final class TopLevelVolumes {
  private final Map<String, Mount> declared = new HashMap<>();

  TopLevelVolumes(MergedStack stack) {
    stack
        .root()
        .read(
            "volumes",
            all -> {
              // Declare every key first, so that an invalid volume causes no further errors in the
              // services that use it.
              all.fields().keySet().forEach(key -> declared.put(key, Mount.getDefaultInstance()));
              all.forEachField((key, from) -> declared.put(key, volume(stack, key, from)));
            });
  }

  /** Starts a mount of the volume with this key, or of an anonymous volume if the key is empty. */
  Mount.Builder mount(String key, ConfigValue use) {
    Mount mount = key.isEmpty() ? Mount.getDefaultInstance() : declared.get(key);
    if (mount != null) return mount.toBuilder().setType(MOUNT_TYPE_VOLUME);
    if (key.contains("/"))
      throw use.invalid("'" + key + "' is no volume; write './" + key + "' for a path");
    throw ResourceDeclaration.undeclaredError(use, key, "volumes", declared.keySet());
  }

  private static Mount volume(MergedStack stack, String key, ConfigValue from) {
    ResourceDeclaration declaration = ResourceDeclaration.read(stack.name(), key, from);
    var mount =
        Mount.newBuilder()
            .setSource(
                KeyValueReader.checkTemplate(from.find("name").orElse(from), declaration.name()));
    if (declaration.external())
      return mount.setVolume(VolumeOptions.newBuilder().setExternal(true)).build();
    from.read("driver", driver -> mount.getVolumeBuilder().setDriver(driver.text()));
    from.read("labels", labels -> addLabels(labels, mount));
    from.read(
        "driver_opts",
        options -> {
          Map<String, String> given = KeyValueReader.pairs(options);
          given.values().forEach(value -> KeyValueReader.checkTemplate(options, value));
          boolean local = Set.of("", "local").contains(mount.getVolume().getDriver());
          // As in Compose, the "device" of a local volume with "o: bind" may be a relative path.
          if (local && "bind".equals(given.get("o"))) {
            given.computeIfPresent(
                "device",
                (name, path) ->
                    path.startsWith("/")
                        ? path
                        : stack.fileSystem().absolutePath(path, options.location()));
          }
          if (!given.isEmpty()) mount.getVolumeBuilder().putAllDriverOptions(given);
        });
    return mount.build();
  }

  static void addLabels(ConfigValue labels, Mount.Builder mount) {
    KeyValueReader.labels(labels)
        .forEach(
            (name, value) ->
                mount
                    .getVolumeBuilder()
                    .putLabels(name, KeyValueReader.checkTemplate(labels, value)));
  }
}
