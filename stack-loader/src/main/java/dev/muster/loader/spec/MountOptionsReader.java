package dev.muster.loader.spec;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.rules.MountOptions.PROPAGATIONS;
import static dev.muster.rules.MountOptions.SELINUX_LABELS;
import static dev.muster.rules.MountOptions.TMPFS_DEFAULTS;
import static dev.muster.rules.MountOptions.TMPFS_OPTION;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import dev.muster.api.v1.BindOptions;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TmpfsOptions;
import dev.muster.loader.values.QuantityParser;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.VolumeSubpaths;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** Reads a mount's options, from the short syntax, the long syntax or a "tmpfs" item. */
final class MountOptionsReader {
  private static final int ALL_MODE_BITS = 07777;
  private static final Splitter COMMAS = Splitter.on(',').omitEmptyStrings();
  // These tune Docker Desktop's file sharing, and mean nothing to an engine on Linux.
  private static final Set<String> CONSISTENCIES = Set.of("cached", "delegated", "consistent");

  private MountOptionsReader() {}

  static void shortForm(YamlCursor item, String options, Mount.Builder mount) {
    boolean bind = mount.getType() == MOUNT_TYPE_BIND;
    for (String option : COMMAS.split(options)) {
      if (option.equals("ro") || option.equals("rw")) mount.setReadOnly(option.equals("ro"));
      else if (!bind && option.equals("nocopy")) mount.getVolumeBuilder().setNoCopy(true);
      else if (bind && SELINUX_LABELS.contains(option)) mount.getBindBuilder().setSelinux(option);
      else if (bind && PROPAGATIONS.contains(option)) mount.getBindBuilder().setPropagation(option);
      else if (!CONSISTENCIES.contains(option)) warnIgnored(item, option);
    }
  }

  static void tmpfs(YamlCursor item, String options, Mount.Builder mount) {
    Set<String> extraOptions = new TreeSet<>();
    for (String option : COMMAS.split(options)) {
      String value = option.substring(option.indexOf('=') + 1);
      if (option.equals("ro")) mount.setReadOnly(true);
      else if (TMPFS_OPTION.matcher(option).matches()) extraOptions.add(option);
      else if (option.startsWith("size=")) mount.getTmpfsBuilder().setSizeBytes(bytes(item, value));
      else if (option.startsWith("mode=")) mount.getTmpfsBuilder().setMode(octal(item, value));
      else if (!TMPFS_DEFAULTS.contains(option)) warnIgnored(item, option);
    }
    extraOptions.forEach(option -> mount.getTmpfsBuilder().addOptions(option));
  }

  static void longForm(YamlCursor item, Mount.Builder mount) {
    item.read("read_only", flag -> mount.setReadOnly(flag.asBoolean()));
    item.read("bind", ifType("bind", mount, from -> bind(from, mount.getBindBuilder())));
    item.read("volume", ifType("volume", mount, from -> volume(from, mount)));
    item.read("tmpfs", ifType("tmpfs", mount, from -> tmpfsOptions(from, mount)));
  }

  private static Consumer<YamlCursor> ifType(
      String type, Mount.Builder mount, Consumer<YamlCursor> reader) {
    if (mount.getType() == MountReader.TYPES.get(type)) return reader;
    return from -> from.warn("ignored, as the type is not " + type);
  }

  private static void bind(YamlCursor from, BindOptions.Builder bind) {
    // Compose's default, though only for a mount that has this section.
    bind.setCreateHostPath(true);
    from.read("create_host_path", flag -> bind.setCreateHostPath(flag.asBoolean()));
    from.read("propagation", word -> bind.setPropagation(oneOf(word, PROPAGATIONS)));
    from.read("selinux", word -> bind.setSelinux(oneOf(word, SELINUX_LABELS)));
  }

  private static void volume(YamlCursor from, Mount.Builder mount) {
    from.read("nocopy", flag -> mount.getVolumeBuilder().setNoCopy(flag.asBoolean()));
    from.read("labels", labels -> volumeLabels(labels, mount));
    from.readUnlessEmpty(
        "subpath",
        path -> {
          mount.getVolumeBuilder().setSubpath(path.text());
          VolumeSubpaths.validate(mount).ifPresent(path::error);
        });
  }

  static void volumeLabels(YamlCursor from, Mount.Builder mount) {
    for (var label : KeyValueReader.labels(from).entrySet()) {
      String value = KeyValueReader.checkTemplate(from, label.getValue());
      mount.getVolumeBuilder().putLabels(label.getKey(), value);
    }
  }

  private static void tmpfsOptions(YamlCursor from, Mount.Builder mount) {
    TmpfsOptions.Builder tmpfs = mount.getTmpfsBuilder();
    from.read("size", size -> tmpfs.setSizeBytes(bytes(size, size.text())));
    from.read("mode", mode -> tmpfs.setMode(mode(mode)));
  }

  private static int mode(YamlCursor mode) {
    if (mode.text().startsWith("0")) return octal(mode, mode.text());
    int bits = mode.count(ALL_MODE_BITS);
    mode.warn("read as a decimal number, as in Compose; begin an octal one with 0");
    return bits;
  }

  private static String oneOf(YamlCursor word, Set<String> words) {
    return word.choice(Maps.asMap(words, same -> same));
  }

  private static void warnIgnored(YamlCursor item, String option) {
    item.warn("the option '" + option + "' is not supported on this mount, so it is ignored");
  }

  private static int octal(YamlCursor at, String text) {
    return QuantityParser.mode(text)
        .orElseThrow(() -> at.invalid("'" + text + "' is not a mode such as 1777"));
  }

  private static long bytes(YamlCursor at, String text) {
    return QuantityParser.bytes(text)
        .orElseThrow(() -> at.invalid("'" + text + "' is not a size such as 512k or 1.5g"));
  }
}
