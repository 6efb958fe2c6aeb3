package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.dockerapi.spec.SwarmSpecWriter.nanos;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.Ulimit;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.store.v1.SwarmContainer;
import dev.muster.store.v1.SwarmTask;
import java.util.List;
import java.util.TreeMap;

/** Converts a template to Docker's container spec and resources, for {@link SwarmSpecWriter}. */
final class SwarmContainerSpecWriter {
  private SwarmContainerSpecWriter() {}

  static SwarmTask.Builder write(String stack, TaskTemplate template) {
    ContainerSettings settings = ContainerSettingsNormalizer.normalize(template.getContainer());
    SwarmTask.Builder task = SwarmTask.newBuilder().setResources(resources(template));
    SwarmContainer.Builder out =
        task.getContainerSpecBuilder()
            .putAllLabels(SwarmSpecWriter.withStack(stack, template.getLabelsMap()))
            .addAllCommand(template.getEntrypoint().getValuesList())
            .addAllArgs(template.getCommand().getValuesList())
            .setStopSignal(template.getStopSignal())
            .setIsolation("default");
    new TreeMap<>(template.getEnvironmentMap())
        .forEach((name, value) -> out.addEnv(name + "=" + value));
    template.getMountsList().forEach(mount -> out.addMounts(SwarmMountMapper.write(mount, stack)));
    template.getFilesList().forEach(file -> file(file, out));
    if (template.hasStopGracePeriod()) out.setStopGracePeriod(nanos(template.getStopGracePeriod()));
    if (template.hasHealthCheck()) out.setHealthcheck(health(template.getHealthCheck()));
    settings(settings, out);
    settings
        .getSecurityOptList()
        .forEach(option -> writePrivilege(option, out.getPrivilegesBuilder()));
    if (!settings.getLogDriver().isEmpty() || settings.getLogOptionsCount() > 0)
      task.getLogDriverBuilder()
          .setName(settings.getLogDriver())
          .putAllOptions(settings.getLogOptionsMap());
    return task;
  }

  private static SwarmTask.Resources resources(TaskTemplate template) {
    SwarmTask.Resources.Builder out = SwarmTask.Resources.newBuilder();
    Resources limits = template.getLimits();
    Resources reserved = template.getReservations();
    long pids = template.getContainer().getPidsLimit();
    if (template.hasLimits() || pids != 0)
      out.getLimitsBuilder()
          .setNanoCpus(limits.getNanoCpus())
          .setMemoryBytes(limits.getMemoryBytes())
          .setPids(pids);
    if (template.hasReservations())
      out.getReservationsBuilder()
          .setNanoCpus(reserved.getNanoCpus())
          .setMemoryBytes(reserved.getMemoryBytes());
    new TreeMap<>(reserved.getGenericMap())
        .forEach(
            (kind, units) ->
                out.getReservationsBuilder()
                    .addGenericResourcesBuilder()
                    .getDiscreteResourceSpecBuilder()
                    .setKind(kind)
                    .setValue(units));
    return out.build();
  }

  private static SwarmContainer.Health health(HealthCheck check) {
    return SwarmContainer.Health.newBuilder()
        .addAllTest(check.getTestList())
        .setInterval(nanos(check.getInterval()))
        .setTimeout(nanos(check.getTimeout()))
        .setStartPeriod(nanos(check.getStartPeriod()))
        .setStartInterval(nanos(check.getStartInterval()))
        .setRetries(check.getRetries())
        .build();
  }

  private static void file(FileMount mount, SwarmContainer.Builder out) {
    String id = DockerIds.ofFile(mount.getKind(), mount.getName());
    SwarmContainer.File.Builder file =
        SwarmContainer.File.newBuilder()
            .setName(mount.getTarget())
            .setUid(Integer.toString(mount.getUid()))
            .setGid(Integer.toString(mount.getGid()))
            .setMode(mount.hasMode() ? mount.getMode() : 0444);
    if (mount.getKind() == FILE_KIND_CONFIG) {
      out.addConfigsBuilder().setFile(file).setConfigId(id).setConfigName(mount.getName());
      return;
    }
    if (mount.getTarget().startsWith(SwarmContainerSpecReader.SECRETS_FOLDER))
      file.setName(mount.getTarget().substring(SwarmContainerSpecReader.SECRETS_FOLDER.length()));
    out.addSecretsBuilder().setFile(file).setSecretId(id).setSecretName(mount.getName());
  }

  private static void settings(ContainerSettings settings, SwarmContainer.Builder out) {
    out.setHostname(settings.getHostname())
        .setDir(settings.getWorkingDir())
        .setUser(settings.getUser())
        .addAllGroups(settings.getGroupAddList())
        .setTty(settings.getTty())
        .setOpenStdin(settings.getStdinOpen())
        .setReadOnly(settings.getReadOnly())
        .putAllSysctls(settings.getSysctlsMap())
        .addAllCapabilityAdd(capabilities(settings.getCapAddList()))
        .addAllCapabilityDrop(capabilities(settings.getCapDropList()))
        .setOomScoreAdj(settings.getOomScoreAdj());
    if (settings.hasInit()) out.setInit(settings.getInit());
    if (settings.getDnsCount() + settings.getDnsSearchCount() + settings.getDnsOptCount() > 0)
      out.getDnsConfigBuilder()
          .addAllNameservers(settings.getDnsList())
          .addAllSearch(settings.getDnsSearchList())
          .addAllOptions(settings.getDnsOptList());
    for (var host : settings.getExtraHostsList())
      out.addHosts(host.getAddress() + " " + host.getName());
    for (var entry : new TreeMap<>(settings.getUlimitsMap()).entrySet()) {
      Ulimit limit = entry.getValue();
      out.addUlimitsBuilder()
          .setName(entry.getKey())
          .setSoft(limit.getSoft())
          .setHard(limit.getHard());
    }
  }

  private static List<String> capabilities(List<String> names) {
    return names.stream().map(name -> name.equals("ALL") ? name : "CAP_" + name).toList();
  }

  /** Converts one security option. Options that Docker's spec cannot express are left out. */
  private static void writePrivilege(String option, SwarmContainer.Privileges.Builder out) {
    switch (option) {
      case "no-new-privileges=true" -> out.setNoNewPrivileges(true);
      case "apparmor=unconfined" -> out.getAppArmorBuilder().setMode("disabled");
      case "seccomp=unconfined" -> out.getSeccompBuilder().setMode("unconfined");
      case "label=disable" -> out.getSelinuxContextBuilder().setDisable(true);
      default -> {}
    }
  }
}
