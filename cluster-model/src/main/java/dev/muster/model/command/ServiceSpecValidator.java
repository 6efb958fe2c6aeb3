package dev.muster.model.command;

import static dev.muster.api.v1.FileKind.FILE_KIND_UNSPECIFIED;
import static dev.muster.api.v1.ServiceMode.SERVICE_MODE_REPLICATED_JOB;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.change.Canary;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.PortSources;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.GenericResources;
import dev.muster.rules.HookKind;
import dev.muster.rules.InputLimits;
import dev.muster.rules.IpAddresses;
import dev.muster.rules.MountOptions;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.PlaceholderExpander;
import dev.muster.rules.PlacementConstraint;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.TombstoneLabel;
import dev.muster.rules.VolumeSubpaths;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Validates one service's spec for {@link StackSpecValidator}. */
record ServiceSpecValidator(ValidationErrors errors) {
  private static final long MIN_MEMORY = 6 << 20;
  private static final int LAST_PORT = 65_535;
  private static final int ALL_PERMISSIONS = 0777;
  private static final int MAX_HOOK_STEPS = 32;
  static final Pattern RESOURCE_NAME = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9_.-]{0,254}");

  /** The sets hold the names of the networks and file records that the stack declares. */
  void check(ServiceSpec service, Set<String> networks, Set<String> files) {
    service(service);
    checkPlacement(service);
    checkPartners(service);
    checkCanary(service);
    checkHooks(service);
    template(service.getTemplate(), networks);
    files(service.getTemplate(), files);
  }

  private void service(ServiceSpec service) {
    errors.checkValues(service);
    errors.labels(service.getLabelsMap());
    ServiceSchedule.errors(service).forEach(error -> errors.check(false, error));
    errors.check(
        Integer.toUnsignedLong(service.getReplicas()) <= InputLimits.REPLICAS,
        "it has more than " + InputLimits.REPLICAS + " replicas");
    errors.check(
        service.getPortsCount() <= InputLimits.PORTS_PER_SERVICE,
        "it has more than " + InputLimits.PORTS_PER_SERVICE + " ports");
    service.getPortsList().forEach(this::port);
    for (UpdatePolicy policy : List.of(service.getUpdatePolicy(), service.getRollbackPolicy())) {
      errors.check(
          policy.getMaxFailureRatio() >= 0 && policy.getMaxFailureRatio() <= 1,
          "max_failure_ratio must be from 0 to 1");
    }
    if (errors.isEmpty()) {
      errors.checkUnique(
          "published port",
          ServiceSpecs.ports(service).stream()
              .filter(port -> port.getPublished() != 0 && port.getPublishedEnd() == 0)
              .map(PublishedPorts::address));
      PortSources.errors(service).forEach(error -> errors.check(false, error));
    }
  }

  private void checkPlacement(ServiceSpec service) {
    errors.check(
        !ServiceSpecs.isGlobal(service) || !service.hasReplicas(),
        "a global service has no replicas");
    errors.check(
        service.getMode() == SERVICE_MODE_REPLICATED_JOB
            || ServiceSpecs.labelValue(service, MusterLabels.MAX_CONCURRENT).isEmpty(),
        "the label " + MusterLabels.MAX_CONCURRENT + " is only for a replicated-job");
    for (String text : service.getPlacement().getConstraintsList())
      errors.checkParses(() -> PlacementConstraint.parse(text));
    for (String key : service.getPlacement().getSpreadList())
      errors.check(
          PlacementConstraint.labelKey(key).isPresent(),
          "it cannot be spread over '" + key + "', which is not a node's or an engine's label");
  }

  private void checkCanary(ServiceSpec service) {
    boolean canary = Canary.isRequested(service);
    errors.check(
        !canary || !ServiceSpecs.isJob(service),
        "the label " + MusterLabels.CANARY + " is not for a job");
    errors.check(
        canary || ServiceSpecs.labelValue(service, MusterLabels.PROMOTE_AFTER).isEmpty(),
        "the label " + MusterLabels.PROMOTE_AFTER + " needs the label " + MusterLabels.CANARY);
  }

  private void checkHooks(ServiceSpec service) {
    for (HookKind kind : HookKind.usedBy(service.getTemplate()).toList()) {
      List<Hook> steps = kind.steps(service.getTemplate());
      errors.check(
          !ServiceSchedule.isRequested(service),
          kind.key() + " is for replicas, and a service with a schedule has none");
      errors.check(
          steps.size() <= MAX_HOOK_STEPS,
          kind.key() + " has more than " + MAX_HOOK_STEPS + " steps");
      for (int index = 0; index < steps.size(); index++)
        hookStep(kind, kind.stepName(index), steps.get(index));
    }
  }

  private void hookStep(HookKind kind, String name, Hook step) {
    variables(step.getEnvironmentMap());
    errors.check(
        step.getWorkingDir().isEmpty() || step.getWorkingDir().startsWith("/"),
        name + ": its working_dir must be an absolute path");
    if (kind == HookKind.PRE_START) return;
    errors.check(step.getCommandCount() > 0, name + " has no command");
    errors.check(
        step.getImage().isEmpty() && !step.getPerReplica(),
        name + " runs in each replica's container, so it has neither image nor per_replica");
  }

  private void variables(Map<String, String> environment) {
    for (String variable : environment.keySet()) {
      errors.check(
          !variable.isEmpty() && !variable.contains("="),
          "'" + variable + "' is not a variable's name");
    }
  }

  private void checkPartners(ServiceSpec service) {
    TaskTemplate template = service.getTemplate();
    for (String partner : TaskTemplates.partners(template))
      errors.check(
          service.getDependenciesList().stream()
              .anyMatch(other -> other.getService().equals(partner)),
          "it shares the network or the volumes of " + partner + ", and so must depend on it");
    if (template.getNetworkOf().isEmpty()) return;
    ContainerSettings settings = template.getContainer();
    errors.check(
        template.getNetworksCount()
                    + service.getPortsCount()
                    + settings.getDnsCount()
                    + settings.getExtraHostsCount()
                == 0
            && settings.getHostname().isEmpty(),
        "it shares the network of %s, so give its networks, ports, hostname, dns and extra_hosts to that service"
            .formatted(template.getNetworkOf()));
  }

  private void port(Port port) {
    String name = "port " + PublishedPorts.describe(port);
    boolean inRange =
        IntStream.of(port.getTarget(), port.getPublished(), port.getPublishedEnd())
            .allMatch(number -> number <= LAST_PORT);
    errors.check(inRange && port.getTarget() != 0, name + ": numbers go from 1 to " + LAST_PORT);
    errors.check(
        port.getPublishedEnd() == 0
            || (port.getPublished() != 0 && port.getPublished() <= port.getPublishedEnd()),
        name + ": the range is empty");
    errors.check(
        port.getHostIp().isEmpty() || IpAddresses.parse(port.getHostIp()).isPresent(),
        name + ": host_ip is not an address");
  }

  private void template(TaskTemplate template, Set<String> networks) {
    errors.check(!template.getImage().isEmpty(), "it has no image");
    errors.labels(template.getLabelsMap());
    long memory = template.getLimits().getMemoryBytes();
    errors.check(
        memory == 0 || memory >= MIN_MEMORY,
        "its memory limit of %s is below an engine's least, %s; write a unit, as in 512m"
            .formatted(CpuAndMemoryFormat.bytes(memory), CpuAndMemoryFormat.bytes(MIN_MEMORY)));
    errors.check(
        template.getLimits().getGenericCount() == 0,
        "a generic resource can be reserved, but not limited");
    template
        .getReservations()
        .getGenericMap()
        .forEach(
            (kind, units) ->
                GenericResources.validate(kind, units)
                    .ifPresent(error -> errors.check(false, error)));
    ContainerSettingsNormalizer.validate(template.getContainer())
        .forEach(error -> errors.check(false, error.toString()));
    PlaceholderExpander.errors(template).forEach(error -> errors.check(false, error));
    variables(template.getEnvironmentMap());
    template.getMountsList().forEach(this::mount);
    errors.checkUnique(
        "mount target",
        Stream.concat(
            TaskTemplates.withDefaults(template).getMountsList().stream().map(Mount::getTarget),
            template.getFilesList().stream().map(FileMount::getTarget)));
    errors.checkUnique(
        "network", template.getNetworksList().stream().map(NetworkAttachment::getNetwork));
    for (NetworkAttachment attachment : template.getNetworksList()) {
      String network = attachment.getNetwork();
      errors.check(
          RESOURCE_NAME.matcher(network).matches(), "'" + network + "' is not a network's name");
      errors.check(
          !ObjectNames.ENGINE_NETWORKS.contains(network) || template.getNetworksCount() == 1,
          "a task on the network '" + network + "' can be on no other");
      errors.check(
          attachment.getExternal() || networks.contains(network),
          "network '" + network + "' is neither external nor among the stack's networks");
    }
    List<String> test = template.getHealthCheck().getTestList();
    errors.check(
        test.isEmpty()
            || test.equals(List.of("NONE"))
            || (test.size() > 1 && Set.of("CMD", "CMD-SHELL").contains(test.get(0))),
        "a health check's test is NONE, or CMD or CMD-SHELL and a command");
  }

  private void mount(Mount mount) {
    String name = "mount '" + mount.getTarget() + "'";
    String source = mount.getSource();
    errors.check(mount.getTarget().startsWith("/"), name + ": its target must be an absolute path");
    String error =
        switch (mount.getType()) {
          case MOUNT_TYPE_VOLUME ->
              source.isEmpty() || source.contains("{{") || RESOURCE_NAME.matcher(source).matches()
                  ? ""
                  : "'" + source + "' is not a volume's name";
          case MOUNT_TYPE_BIND ->
              source.startsWith("/") ? "" : "its source must be an absolute path";
          case MOUNT_TYPE_TMPFS -> source.isEmpty() ? "" : "a tmpfs has no source";
          case MOUNT_TYPE_UNSPECIFIED, UNRECOGNIZED -> "it has no type";
        };
    errors.check(error.isEmpty(), name + ": " + error);
    errors.check(
        !mount.getVolume().containsLabels(TombstoneLabel.KEY),
        name + ": the label " + TombstoneLabel.KEY + " is Muster's own");
    String propagation = mount.getBind().getPropagation();
    errors.check(
        propagation.isEmpty() || MountOptions.PROPAGATIONS.contains(propagation),
        name + ": '" + propagation + "' is not a propagation such as rslave");
    String selinux = mount.getBind().getSelinux();
    errors.check(
        selinux.isEmpty() || MountOptions.SELINUX_LABELS.contains(selinux),
        name + ": selinux is z or Z, not '" + selinux + "'");
    for (String option : mount.getTmpfs().getOptionsList())
      errors.check(
          MountOptions.isTmpfsOption(option),
          name + ": '" + option + "' is not an option of a tmpfs");
    VolumeSubpaths.validate(mount).ifPresent(wrong -> errors.check(false, name + ": " + wrong));
  }

  private void files(TaskTemplate template, Set<String> declared) {
    for (FileMount file : template.getFilesList()) {
      String name = ObjectNames.kindName(file.getKind()) + " '" + file.getName() + "'";
      errors.check(
          file.getKind() != FILE_KIND_UNSPECIFIED, "file '" + file.getName() + "' has no kind");
      errors.check(
          file.getExternal() || declared.contains(ObjectNames.file(file.getKind(), file.getName())),
          name + " is neither external nor among the stack's");
      errors.check(
          file.getTarget().matches("/.*[^/]"),
          name + ": its target must be a file's absolute path");
      errors.check(file.getMode() <= ALL_PERMISSIONS, name + ": its mode is beyond 0777");
    }
  }
}
