package dev.muster.model.spec;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.BindOptions;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.api.v1.VolumesFrom;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Normalizes task templates, and reads their data mounts and networks. */
public final class TaskTemplates {
  private static final Duration DEFAULT_GRACE_PERIOD = Duration.ofSeconds(10);
  private static final Duration CHECK_INTERVAL = Duration.ofSeconds(30);
  private static final Duration CHECK_TIMEOUT = Duration.ofSeconds(30);
  private static final int CHECK_RETRIES = 3;
  private static final int FILE_MODE = 0444;
  private static final Pattern SYSTEM_PATH =
      Pattern.compile("/(dev|proc|sys|run|var/run)(/.*)?|/etc/(localtime|timezone)|.*\\.sock");

  private TaskTemplates() {}

  /**
   * The template as an agent gets it: sorted and with defaults, but with the image name and the
   * health check as the user wrote them.
   */
  public static TaskTemplate withDefaults(TaskTemplate given) {
    TaskTemplate.Builder template = given.toBuilder().clearMounts().clearNetworks().clearFiles();
    given.getFilesList().stream()
        .map(TaskTemplates::normalize)
        .sorted(comparing(FileMount::getTarget))
        .forEach(template::addFiles);
    given.getMountsList().stream()
        .map(TaskTemplates::normalize)
        .sorted(comparing(Mount::getTarget))
        .forEach(template::addMounts);
    given.getNetworksList().stream()
        .map(TaskTemplates::normalize)
        .sorted(comparing(NetworkAttachment::getNetwork))
        .forEach(template::addNetworks);
    return template
        .setReservations(given.getReservations())
        .setLimits(given.getLimits())
        .setContainer(ContainerSettingsNormalizer.normalize(given.getContainer()))
        .setStopSignal(normalizeSignal(given.getStopSignal()))
        .setStopGracePeriod(ProtoTimes.proto(gracePeriod(given)))
        .build();
  }

  public static Duration gracePeriod(TaskTemplate template) {
    return template.hasStopGracePeriod()
        ? ProtoTimes.duration(template.getStopGracePeriod())
        : DEFAULT_GRACE_PERIOD;
  }

  /** The named volumes and host paths that the containers can write, except sockets and devices. */
  public static List<String> writableSources(TaskTemplate template) {
    return dataMounts(template).stream()
        .filter(mount -> !mount.getReadOnly())
        .map(Mount::getSource)
        .distinct()
        .toList();
  }

  /** The mounts of named volumes and host paths, except sockets and devices. */
  public static List<Mount> dataMounts(TaskTemplate template) {
    return template.getMountsList().stream()
        .map(TaskTemplates::normalize)
        .filter(
            mount ->
                !mount.getSource().isEmpty() && !SYSTEM_PATH.matcher(mount.getSource()).matches())
        .filter(mount -> !mount.getVolume().getDriverOptionsOrDefault("type", "").equals("tmpfs"))
        .toList();
  }

  /** The names of the volumes that must exist already, except those that differ by task. */
  public static List<String> externalVolumes(TaskTemplate template) {
    return template.getMountsList().stream()
        .filter(mount -> mount.getVolume().getExternal() && !mount.getSource().contains("{{"))
        .map(Mount::getSource)
        .distinct()
        .toList();
  }

  /** The services beside whose tasks the template's must run, to share their network or volumes. */
  public static List<String> partners(TaskTemplate template) {
    if (template.getNetworkOf().isEmpty() && template.getVolumesFromCount() == 0) return List.of();
    return Stream.concat(
            Stream.of(template.getNetworkOf()),
            template.getVolumesFromList().stream().map(VolumesFrom::getService))
        .filter(service -> !service.isEmpty())
        .distinct()
        .toList();
  }

  public static List<String> networks(TaskTemplate template) {
    return template.getNetworksList().stream().map(NetworkAttachment::getNetwork).toList();
  }

  public static Resources totalReservations(List<TaskRecord> tasks) {
    long nanoCpus = tasks.stream().mapToLong(task -> task.getReservations().getNanoCpus()).sum();
    long memory = tasks.stream().mapToLong(task -> task.getReservations().getMemoryBytes()).sum();
    Map<String, Long> generic = new TreeMap<>();
    for (TaskRecord task : tasks)
      task.getReservations()
          .getGenericMap()
          .forEach((kind, count) -> generic.merge(kind, count, Long::sum));
    return Resources.newBuilder()
        .setNanoCpus(nanoCpus)
        .setMemoryBytes(memory)
        .putAllGeneric(generic)
        .build();
  }

  static TaskTemplate normalize(TaskTemplate given) {
    TaskTemplate.Builder template = withDefaults(given).toBuilder();
    for (Hook.Builder step : template.getPreStartBuilderList())
      step.setImage(HookImages.hasOwn(given, step.build()) ? normalizeImage(step.getImage()) : "");
    return template
        .setImage(normalizeImage(given.getImage()))
        .setHealthCheck(normalize(given.getHealthCheck()))
        .build();
  }

  /**
   * Keeps only the fields whose change needs a new container. Leaves out how the container is
   * stopped and how its mounts are created.
   */
  static TaskTemplate containerFields(TaskTemplate given) {
    TaskTemplate.Builder template =
        normalize(given).toBuilder().clearStopSignal().clearStopGracePeriod().clearPreStop();
    for (Mount.Builder mount : template.getMountsBuilderList()) {
      mount.getBindBuilder().clearCreateHostPath();
      mount.getVolumeBuilder().clearExternal().clearLabels();
    }
    template.getFilesBuilderList().forEach(FileMount.Builder::clearExternal);
    template.getNetworksBuilderList().forEach(NetworkAttachment.Builder::clearAddress);
    return template.build();
  }

  private static Mount normalize(Mount given) {
    Mount.Builder mount =
        given.toBuilder().setTarget(path(given.getTarget())).setTmpfs(given.getTmpfs());
    if (given.getType() == MOUNT_TYPE_BIND) mount.setSource(path(given.getSource()));
    BindOptions.Builder bind = mount.getBindBuilder();
    if (bind.getPropagation().equals("rprivate")) bind.clearPropagation();
    VolumeOptions.Builder volume = mount.getVolumeBuilder();
    if (volume.getDriver().equals("local")) volume.clearDriver();
    return mount.build();
  }

  private static FileMount normalize(FileMount given) {
    return given.toBuilder()
        .setTarget(path(given.getTarget()))
        .setMode(given.hasMode() ? given.getMode() : FILE_MODE)
        .build();
  }

  private static NetworkAttachment normalize(NetworkAttachment given) {
    return given.toBuilder()
        .clearAliases()
        .addAllAliases(new TreeSet<>(given.getAliasesList()))
        .build();
  }

  private static HealthCheck normalize(HealthCheck given) {
    if (given.getTestList().equals(List.of("NONE")))
      return HealthCheck.newBuilder().addTest("NONE").build();
    HealthCheck.Builder check =
        given.toBuilder()
            .setInterval(given.getInterval())
            .setTimeout(given.getTimeout())
            .setStartPeriod(given.getStartPeriod());
    // Without a test, the spec only adjusts the image's health check. Unset values then come from
    // the image, so the defaults do not apply.
    if (given.getTestCount() == 0) return check.build();
    if (ProtoTimes.duration(given.getInterval()).isZero())
      check.setInterval(ProtoTimes.proto(CHECK_INTERVAL));
    if (ProtoTimes.duration(given.getTimeout()).isZero())
      check.setTimeout(ProtoTimes.proto(CHECK_TIMEOUT));
    if (given.getRetries() == 0) check.setRetries(CHECK_RETRIES);
    return check.build();
  }

  static String normalizeImage(String given) {
    try {
      return ImageName.parse(given).toString();
    } catch (IllegalArgumentException invalid) {
      return given;
    }
  }

  private static String normalizeSignal(String given) {
    String name = given.toUpperCase(Locale.ROOT);
    return name.matches("\\d*|SIG.*") ? name : "SIG" + name;
  }

  private static String path(String given) {
    String path = given.replaceAll("/(\\.?/)+", "/");
    return path.length() > 1 && path.endsWith("/") ? path.substring(0, path.length() - 1) : path;
  }
}
