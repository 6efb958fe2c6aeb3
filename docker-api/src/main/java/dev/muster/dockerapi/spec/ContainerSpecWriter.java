package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.dockerapi.spec.SwarmSpecWriter.nanos;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.store.v1.SwarmContainer;
import dev.muster.store.v1.SwarmTask;
import java.util.List;
import java.util.TreeMap;

/**
 * Converts a template to Docker's container spec and resources, for {@link SwarmSpecWriter}.
 */
final class ContainerSpecWriter {
  private ContainerSpecWriter() {}

  static SwarmTask.Builder write(String stack, TaskTemplate template) {
    ContainerSettings settings = ContainerSettingsNormalizer.normal(template.getContainer());
    SwarmTask.Builder task = SwarmTask.newBuilder().setResources(resources(template));
    SwarmContainer.Builder shown =
        task.getContainerSpecBuilder()
            .putAllLabels(SwarmSpecWriter.withStack(stack, template.getLabelsMap()))
            .addAllCommand(template.getEntrypoint().getValuesList())
            .addAllArgs(template.getCommand().getValuesList())
            .setStopSignal(template.getStopSignal())
            .setIsolation("default");
    new TreeMap<>(template.getEnvironmentMap())
        .forEach((name, value) -> shown.addEnv(name + "=" + value));
    template.getMountsList().forEach(mount -> shown.addMounts(MountMapper.write(mount, stack)));
    template.getFilesList().forEach(file -> file(file, shown));
    if (template.hasStopGracePeriod())
      shown.setStopGracePeriod(nanos(template.getStopGracePeriod()));
    if (template.hasHealthCheck()) shown.setHealthcheck(health(template.getHealthCheck()));
    settings(settings, shown);
    settings
        .getSecurityOptList()
        .forEach(option -> privilege(option, shown.getPrivilegesBuilder()));
    if (!settings.getLogDriver().isEmpty() || settings.getLogOptionsCount() > 0)
      task.getLogDriverBuilder()
          .setName(settings.getLogDriver())
          .putAllOptions(settings.getLogOptionsMap());
    return task;
  }

  private static SwarmTask.Resources resources(TaskTemplate template) {
    SwarmTask.Resources.Builder shown = SwarmTask.Resources.newBuilder();
    Resources limits = template.getLimits();
    Resources reserved = template.getReservations();
    long pids = template.getContainer().getPidsLimit();
    if (template.hasLimits() || pids != 0)
      shown
          .getLimitsBuilder()
          .setNanoCpus(limits.getNanoCpus())
          .setMemoryBytes(limits.getMemoryBytes())
          .setPids(pids);
    if (template.hasReservations())
      shown
          .getReservationsBuilder()
          .setNanoCpus(reserved.getNanoCpus())
          .setMemoryBytes(reserved.getMemoryBytes());
    return shown.build();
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

  private static void file(FileMount mount, SwarmContainer.Builder shown) {
    String id = DockerIds.ofFile(mount.getKind(), mount.getName());
    SwarmContainer.File.Builder file =
        SwarmContainer.File.newBuilder()
            .setName(mount.getTarget())
            .setUid(Integer.toString(mount.getUid()))
            .setGid(Integer.toString(mount.getGid()))
            .setMode(mount.hasMode() ? mount.getMode() : 0444);
    if (mount.getKind() == FILE_KIND_CONFIG) {
      shown.addConfigsBuilder().setFile(file).setConfigId(id).setConfigName(mount.getName());
      return;
    }
    if (mount.getTarget().startsWith(ContainerSpecReader.SECRETS_FOLDER))
      file.setName(mount.getTarget().substring(ContainerSpecReader.SECRETS_FOLDER.length()));
    shown.addSecretsBuilder().setFile(file).setSecretId(id).setSecretName(mount.getName());
  }

  private static void settings(ContainerSettings settings, SwarmContainer.Builder shown) {
    shown
        .setHostname(settings.getHostname())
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
    if (settings.hasInit()) shown.setInit(settings.getInit());
    if (settings.getDnsCount() + settings.getDnsSearchCount() + settings.getDnsOptCount() > 0)
      shown
          .getDnsConfigBuilder()
          .addAllNameservers(settings.getDnsList())
          .addAllSearch(settings.getDnsSearchList())
          .addAllOptions(settings.getDnsOptList());
    settings
        .getExtraHostsList()
        .forEach(host -> shown.addHosts(host.getAddress() + " " + host.getName()));
    new TreeMap<>(settings.getUlimitsMap())
        .forEach(
            (name, limit) ->
                shown
                    .addUlimitsBuilder()
                    .setName(name)
                    .setSoft(limit.getSoft())
                    .setHard(limit.getHard()));
  }

  private static List<String> capabilities(List<String> names) {
    return names.stream().map(name -> name.equals("ALL") ? name : "CAP_" + name).toList();
  }

  /**
   * Converts one security option. Options that Docker's spec cannot express are left out.
   */
  private static void privilege(String option, SwarmContainer.Privileges.Builder shown) {
    switch (option) {
      case "no-new-privileges=true" -> shown.setNoNewPrivileges(true);
      case "apparmor=unconfined" -> shown.getAppArmorBuilder().setMode("disabled");
      case "seccomp=unconfined" -> shown.getSeccompBuilder().setMode("unconfined");
      case "label=disable" -> shown.getSelinuxContextBuilder().setDisable(true);
      default -> {}
    }
  }
}
