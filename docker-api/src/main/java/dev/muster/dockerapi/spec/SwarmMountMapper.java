package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_TMPFS;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.dockerapi.spec.DockerEnumNames.parseEnum;
import static dev.muster.dockerapi.spec.SwarmSpecWriter.withStack;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MountType;
import dev.muster.api.v1.TmpfsOptions;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.store.v1.SwarmMount;
import java.util.List;
import java.util.function.BiConsumer;

/** Converts a mount between Docker's form and Muster's. */
final class SwarmMountMapper {
  private SwarmMountMapper() {}

  static Mount read(SwarmMount given, String stack, BiConsumer<String, String> onIgnored) {
    String location = "mount '" + given.getTarget() + "'";
    SwarmMount.Bind bind = given.getBindOptions();
    SwarmMount.Volume volume = given.getVolumeOptions();
    SwarmMount.Tmpfs tmpfs = given.getTmpfsOptions();

    if (bind.getNonRecursive()
        || bind.getReadOnlyNonRecursive()
        || bind.getReadOnlyForceRecursive())
      onIgnored.accept(
          location + ": bind-recursive", "mounts below it follow the engine's default");

    MountType type =
        parseEnum(location, given.getType(), MOUNT_TYPE_BIND, MOUNT_TYPE_VOLUME, MOUNT_TYPE_TMPFS);
    Mount.Builder mount =
        Mount.newBuilder()
            .setType(type)
            .setSource(given.getSource())
            .setTarget(given.getTarget())
            .setReadOnly(given.getReadOnly());
    mount
        .getBindBuilder()
        .setPropagation(bind.getPropagation())
        .setCreateHostPath(bind.getCreateMountpoint());
    mount
        .getVolumeBuilder()
        .setNoCopy(volume.getNoCopy())
        .setSubpath(volume.getSubpath())
        .putAllLabels(SwarmSpecReader.withoutStack(stack, volume.getLabelsMap()))
        .setDriver(volume.getDriverConfig().getName())
        .putAllDriverOptions(volume.getDriverConfig().getOptionsMap());
    TmpfsOptions.Builder tmpfsBuilder = mount.getTmpfsBuilder().setSizeBytes(tmpfs.getSizeBytes());
    if (tmpfs.getMode() != 0) tmpfsBuilder.setMode(tmpfs.getMode());
    tmpfs
        .getOptionsList()
        .forEach(option -> tmpfsBuilder.addOptions(String.join("=", option.getWordsList())));
    return mount.build();
  }

  static SwarmMount write(Mount mount, String stack) {
    SwarmMount.Builder out =
        SwarmMount.newBuilder()
            .setType(DockerEnumNames.of(mount.getType()))
            .setSource(mount.getSource())
            .setTarget(mount.getTarget())
            .setReadOnly(mount.getReadOnly());
    if (!mount.getBind().getPropagation().isEmpty())
      out.getBindOptionsBuilder().setPropagation(mount.getBind().getPropagation());
    if (mount.getType() == MOUNT_TYPE_VOLUME)
      out.setVolumeOptions(volume(mount.getVolume(), stack));
    if (mount.getType() == MOUNT_TYPE_TMPFS) {
      TmpfsOptions tmpfs = mount.getTmpfs();
      SwarmMount.Tmpfs.Builder tmpfsBuilder =
          out.getTmpfsOptionsBuilder().setSizeBytes(tmpfs.getSizeBytes()).setMode(tmpfs.getMode());
      for (String option : tmpfs.getOptionsList())
        tmpfsBuilder.addOptionsBuilder().addAllWords(List.of(option.split("=", 2)));
    }
    return out.build();
  }

  private static SwarmMount.Volume volume(VolumeOptions options, String stack) {
    SwarmMount.Volume.Builder out =
        SwarmMount.Volume.newBuilder()
            .setNoCopy(options.getNoCopy())
            .setSubpath(options.getSubpath())
            .putAllLabels(withStack(options.getExternal() ? "" : stack, options.getLabelsMap()));
    if (!options.getDriver().isEmpty() || options.getDriverOptionsCount() > 0)
      out.getDriverConfigBuilder()
          .setName(options.getDriver())
          .putAllOptions(options.getDriverOptionsMap());
    return out.build();
  }
}
