package dev.muster.loader.spec;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.values.YamlCursor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Reads "network_mode: service:NAME" and "volumes_from", by which a service runs beside another. It
 * runs after all services and their dependencies are read.
 */
final class PartnerReader {
  static final String SERVICE = "service:";
  static final String CONTAINER = "container:";

  private record Source(String service, boolean readOnly, YamlCursor at) {}

  private final Map<String, ServiceSpec.Builder> enabled;
  private final DependencyReader dependencies;
  private final ExpansionLimit sizeLimit;
  private final Map<String, List<Source>> pending = new LinkedHashMap<>();

  PartnerReader(
      Map<String, ServiceSpec.Builder> enabled,
      DependencyReader dependencies,
      ExpansionLimit sizeLimit) {
    this.enabled = enabled;
    this.dependencies = dependencies;
    this.sizeLimit = sizeLimit;
  }

  /** The service's "network_mode", if it names another service. */
  static Optional<YamlCursor> networkOf(YamlCursor service) {
    return service
        .find("network_mode")
        .filter(mode -> mode.isText() && mode.text().startsWith(SERVICE));
  }

  static InvalidInputException noContainers(YamlCursor at) {
    return at.invalid(
        "'"
            + at.text()
            + "' is not supported, as a task's container has no fixed name; name its service");
  }

  void read(String name, YamlCursor service) {
    service.readItems("volumes_from", item -> volumesFrom(name, item));
    networkOf(service)
        .ifPresent(
            mode ->
                template(name)
                    .setNetworkOf(partner(name, mode.text().substring(SERVICE.length()), mode)));
  }

  /**
   * Copies each source's named volumes, bind mounts and configs, so that they are checked and
   * planned like the service's own. The dependencies must have no cycle.
   *
   * @param files the secrets and configs that the stack creates
   */
  void copyMounts(List<FileSpec> files) {
    Set<String> templated =
        files.stream()
            .filter(file -> file.getKind() == FILE_KIND_CONFIG && file.getTemplated())
            .map(FileSpec::getName)
            .collect(toSet());
    while (!pending.isEmpty()) {
      // A source goes first, since it passes on what it has from others.
      String name =
          pending.entrySet().stream()
              .filter(
                  next ->
                      next.getValue().stream().map(Source::service).noneMatch(pending::containsKey))
              .findFirst()
              .orElseThrow()
              .getKey();
      // As in Docker, the service's own mounts win, and then those of the later source.
      for (Source source : Lists.reverse(requireNonNull(pending.remove(name))))
        source.at.diagnostics().attempt(() -> copy(source, template(name), templated));
    }
  }

  /** SERVICE[:ro|:rw]. */
  private void volumesFrom(String name, YamlCursor item) {
    if (item.text().startsWith(CONTAINER)) throw noContainers(item);
    String[] parts = item.text().split(":", 2);
    boolean readOnly = parts.length == 2 && item.choice(parts[1], Map.of("ro", true, "rw", false));
    String partner = partner(name, parts[0], item);
    template(name).addVolumesFromBuilder().setService(partner).setReadOnly(readOnly);
    pending
        .computeIfAbsent(name, first -> new ArrayList<>())
        .add(new Source(parts[0], readOnly, item));
  }

  private String partner(String name, String other, YamlCursor at) {
    dependencies.require(name, other, at);
    return requireNonNull(enabled.get(other)).getName();
  }

  private void copy(Source source, TaskTemplate.Builder task, Set<String> templated) {
    Set<String> taken = new HashSet<>();
    task.getMountsList().forEach(mount -> taken.add(mount.getTarget()));
    task.getFilesList().forEach(file -> taken.add(file.getTarget()));
    TaskTemplate.Builder from = template(source.service);
    for (Mount mount : from.getMountsList()) {
      // A tmpfs is not shared, and only the node knows the name of an unnamed volume.
      if (mount.getSource().isEmpty() || taken.contains(mount.getTarget())) continue;
      if (mount.getSource().contains("{{"))
        throw source.at.invalid(
            "the source of its mount at "
                + mount.getTarget()
                + " is a template; mount it here by its name");
      sizeLimit.spend(source.at.location(), mount.getSerializedSize());
      task.addMounts(mount.toBuilder().setReadOnly(source.readOnly || mount.getReadOnly()));
    }
    for (FileMount file : from.getFilesList()) {
      if (file.getKind() != FILE_KIND_CONFIG || taken.contains(file.getTarget())) continue;
      sizeLimit.spend(source.at.location(), file.getSerializedSize());
      // The node would fill it in with this service's values and secrets, not with the source's.
      if (templated.contains(file.getName()))
        source.at.warn(
            "its config at "
                + file.getTarget()
                + " is a template, and is not shared; list it under configs to fill it in for this service");
      else task.addFiles(file);
    }
  }

  private TaskTemplate.Builder template(String service) {
    return requireNonNull(enabled.get(service)).getTemplateBuilder();
  }
}
