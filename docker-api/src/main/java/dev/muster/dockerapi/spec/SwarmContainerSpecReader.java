package dev.muster.dockerapi.spec;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static dev.muster.dockerapi.spec.SwarmSpecReader.toDuration;
import static dev.muster.model.ApiException.invalid;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.Ulimit;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.store.v1.SwarmContainer;
import dev.muster.store.v1.SwarmTask;
import java.util.List;
import java.util.function.BiConsumer;

/** Converts Docker's container spec and resources to a template, for {@link SwarmSpecReader}. */
final class SwarmContainerSpecReader {
  static final String SECRETS_FOLDER = "/run/secrets/";

  private final String stack;
  private final SwarmReferenceResolver references;
  private final BiConsumer<String, String> onIgnored;
  private final TaskTemplate.Builder template = TaskTemplate.newBuilder();
  private final ContainerSettings.Builder settings = ContainerSettings.newBuilder();

  /** The callback receives each field that is ignored, and the reason. */
  SwarmContainerSpecReader(
      String stack, SwarmReferenceResolver references, BiConsumer<String, String> onIgnored) {
    this.stack = stack;
    this.references = references;
    this.onIgnored = onIgnored;
  }

  TaskTemplate read(SwarmTask task) {
    SwarmContainer given = task.getContainerSpec();
    template
        .setImage(given.getImage())
        .putAllLabels(SwarmSpecReader.withoutStack(stack, given.getLabelsMap()))
        .setStopSignal(given.getStopSignal());
    if (given.getCommandCount() > 0)
      template.getEntrypointBuilder().addAllValues(given.getCommandList());
    if (given.getArgsCount() > 0) template.getCommandBuilder().addAllValues(given.getArgsList());
    if (given.hasStopGracePeriod())
      template.setStopGracePeriod(toDuration(given.getStopGracePeriod()));
    given.getEnvList().forEach(this::readVariable);
    given
        .getMountsList()
        .forEach(mount -> template.addMounts(SwarmMountMapper.read(mount, stack, onIgnored)));
    readHealthCheck(given.getHealthcheck());
    readFiles(given);
    readResources(task.getResources());
    readPrivileges(given.getPrivileges());
    settings(given);
    settings
        .setLogDriver(task.getLogDriver().getName())
        .putAllLogOptions(task.getLogDriver().getOptionsMap());
    return template.setContainer(ContainerSettingsNormalizer.normalize(settings.build())).build();
  }

  private void readVariable(String line) {
    String[] pair = line.split("=", 2);
    if (pair.length == 2) template.putEnvironment(pair[0], pair[1]);
    else onIgnored.accept("Env " + line, "it has no value, so the image's stays");
  }

  private void readHealthCheck(SwarmContainer.Health given) {
    if (given.equals(SwarmContainer.Health.getDefaultInstance())) return;
    HealthCheck.Builder check =
        template
            .getHealthCheckBuilder()
            .addAllTest(given.getTestList())
            .setRetries(given.getRetries());
    if (given.getInterval() > 0) check.setInterval(toDuration(given.getInterval()));
    if (given.getTimeout() > 0) check.setTimeout(toDuration(given.getTimeout()));
    if (given.getStartPeriod() > 0) check.setStartPeriod(toDuration(given.getStartPeriod()));
    if (given.getStartInterval() > 0) check.setStartInterval(toDuration(given.getStartInterval()));
  }

  private void readFiles(SwarmContainer given) {
    for (SwarmContainer.Secret secret : given.getSecretsList())
      file(FILE_KIND_SECRET, secret.getSecretName(), secret.getFile(), SECRETS_FOLDER);
    for (SwarmContainer.Config config : given.getConfigsList()) {
      if (config.hasRuntime()) onIgnored.accept("Configs.Runtime", "it is for Windows");
      else file(FILE_KIND_CONFIG, config.getConfigName(), config.getFile(), "/");
    }
  }

  private void file(FileKind kind, String name, SwarmContainer.File given, String folder) {
    String target = given.getName().isEmpty() ? name : given.getName();
    FileMount.Builder mount =
        template
            .addFilesBuilder()
            .setKind(kind)
            .setName(name)
            .setExternal(!references.ownedBy(stack, kind, name))
            .setTarget(target.startsWith("/") ? target : folder + target)
            .setUid(parseOwnerId(name, given.getUid()))
            .setGid(parseOwnerId(name, given.getGid()));
    if (given.hasMode()) mount.setMode(given.getMode());
  }

  private static int parseOwnerId(String file, String id) {
    if (id.matches("\\d{0,9}")) return Integer.parseInt("0" + id);
    throw invalid(file + ": its UID and GID must be numbers, not '" + id + "'");
  }

  private void readResources(SwarmTask.Resources given) {
    SwarmTask.Limits limits = given.getLimits();
    SwarmTask.Reservations reserved = given.getReservations();
    template
        .getLimitsBuilder()
        .setNanoCpus(limits.getNanoCpus())
        .setMemoryBytes(limits.getMemoryBytes());
    template
        .getReservationsBuilder()
        .setNanoCpus(reserved.getNanoCpus())
        .setMemoryBytes(reserved.getMemoryBytes());
    settings.setPidsLimit(limits.getPids());
    if (given.hasSwapBytes()) {
      if (limits.getMemoryBytes() == 0)
        throw invalid("Resources.SwapBytes needs a limit on memory");
      settings.setMemswapBytes(
          given.getSwapBytes() < 0 ? -1 : limits.getMemoryBytes() + given.getSwapBytes());
    }
    if (given.hasMemorySwappiness() && given.getMemorySwappiness() >= 0)
      settings.setMemSwappiness(given.getMemorySwappiness());
    for (SwarmTask.Generic generic : reserved.getGenericResourcesList()) {
      if (!generic.hasDiscreteResourceSpec())
        throw invalid("GenericResources: a service reserves a number of a kind, and no named unit");
      SwarmTask.Discrete wanted = generic.getDiscreteResourceSpec();
      if (template.getReservations().containsGeneric(wanted.getKind()))
        throw invalid("GenericResources: '" + wanted.getKind() + "' is reserved twice");
      if (wanted.getValue() != 0)
        template.getReservationsBuilder().putGeneric(wanted.getKind(), wanted.getValue());
    }
  }

  private void readPrivileges(SwarmContainer.Privileges given) {
    if (!given.getCredentialSpec().getAllFields().isEmpty())
      onIgnored.accept("Privileges.CredentialSpec", "it is for Windows");
    SwarmContainer.Selinux selinux = given.getSelinuxContext();
    if (selinux.getDisable()) settings.addSecurityOpt("label=disable");
    readSelinuxLabel("user", selinux.getUser());
    readSelinuxLabel("role", selinux.getRole());
    readSelinuxLabel("type", selinux.getType());
    readSelinuxLabel("level", selinux.getLevel());
    switch (given.getSeccomp().getMode()) {
      case "", "default" -> {}
      case "unconfined" -> settings.addSecurityOpt("seccomp=unconfined");
      case "custom" ->
          settings.addSecurityOpt("seccomp=" + given.getSeccomp().getProfile().toStringUtf8());
      default -> throw invalid("Privileges.Seccomp.Mode: use default, unconfined or custom");
    }
    switch (given.getAppArmor().getMode()) {
      case "", "default" -> {}
      case "disabled" -> settings.addSecurityOpt("apparmor=unconfined");
      default -> throw invalid("Privileges.AppArmor.Mode: use default or disabled");
    }
    if (given.getNoNewPrivileges()) settings.addSecurityOpt("no-new-privileges=true");
  }

  private void readSelinuxLabel(String part, String value) {
    if (!value.isEmpty()) settings.addSecurityOpt("label=" + part + ":" + value);
  }

  private void settings(SwarmContainer given) {
    settings
        .setHostname(given.getHostname())
        .setWorkingDir(given.getDir())
        .setUser(given.getUser())
        .addAllGroupAdd(given.getGroupsList())
        .setTty(given.getTty())
        .setStdinOpen(given.getOpenStdin())
        .setReadOnly(given.getReadOnly())
        .addAllDns(given.getDnsConfig().getNameserversList())
        .addAllDnsSearch(given.getDnsConfig().getSearchList())
        .addAllDnsOpt(given.getDnsConfig().getOptionsList())
        .putAllSysctls(given.getSysctlsMap())
        .addAllCapAdd(given.getCapabilityAddList())
        .addAllCapDrop(given.getCapabilityDropList())
        .setOomScoreAdj(given.getOomScoreAdj());
    if (given.hasInit()) settings.setInit(given.getInit());
    for (SwarmContainer.Ulimit limit : given.getUlimitsList())
      settings.putUlimits(
          limit.getName(),
          Ulimit.newBuilder().setSoft(limit.getSoft()).setHard(limit.getHard()).build());
    for (String line : given.getHostsList()) {
      List<String> fields = List.of(line.strip().split("\\s+", -1));
      if (fields.size() < 2)
        throw invalid("Hosts: '" + line + "' is not an address followed by names");
      fields.stream()
          .skip(1)
          .forEach(name -> settings.addExtraHostsBuilder().setAddress(fields.get(0)).setName(name));
    }
    if (!given.getIsolation().equalsIgnoreCase("default"))
      onIgnored.accept("Isolation", "it is for Windows");
  }
}
