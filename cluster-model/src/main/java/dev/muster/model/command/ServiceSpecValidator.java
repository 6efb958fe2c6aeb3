package dev.muster.model.command;

import static dev.muster.api.v1.FileKind.FILE_KIND_UNSPECIFIED;

import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.rules.InputLimits;
import dev.muster.rules.PlacementConstraint;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.ResourceFormat;
import dev.muster.rules.ResourceNames;
import dev.muster.rules.TemplateExpander;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Validates one service's spec for {@link SpecValidator}.
 */
record ServiceSpecValidator(ValidationErrors faults) {
  private static final long LEAST_MEMORY = 6 << 20;
  private static final int LAST_PORT = 65_535;
  private static final int ALL_PERMISSIONS = 0777;
  private static final Pattern ADDRESS =
      Pattern.compile(
          "((25[0-5]|2[0-4]\\d|1?\\d?\\d)(\\.(?!$)|$)){4}|[0-9a-fA-F]*:[0-9a-fA-F:.]+|");
  static final Pattern RESOURCE = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9_.-]{0,254}");

  /**
   * The sets hold the names of the networks and file records that the stack declares.
   */
  void check(ServiceSpec service, Set<String> networks, Set<String> files) {
    service(service);
    placement(service);
    template(service.getTemplate(), networks);
    files(service.getTemplate(), files);
  }

  private void service(ServiceSpec service) {
    faults.values(service);
    faults.labels(service.getLabelsMap());
    faults.holds(
        Integer.toUnsignedLong(service.getReplicas()) <= InputLimits.REPLICAS,
        "it has more than " + InputLimits.REPLICAS + " replicas");
    faults.holds(
        service.getPortsCount() <= InputLimits.PORTS_PER_SERVICE,
        "it has more than " + InputLimits.PORTS_PER_SERVICE + " ports");
    service.getPortsList().forEach(this::port);
    for (UpdatePolicy policy : List.of(service.getUpdatePolicy(), service.getRollbackPolicy())) {
      faults.holds(
          policy.getMaxFailureRatio() >= 0 && policy.getMaxFailureRatio() <= 1,
          "max_failure_ratio must be from 0 to 1");
    }
    if (faults.isEmpty()) {
      faults.unique(
          "published port",
          ServiceSpecs.ports(service).stream()
              .filter(port -> port.getPublished() != 0 && port.getPublishedEnd() == 0)
              .map(PublishedPorts::address));
    }
  }

  private void placement(ServiceSpec service) {
    faults.holds(
        !ServiceSpecs.global(service) || !service.hasReplicas(),
        "a global service has no replicas");
    service
        .getPlacement()
        .getConstraintsList()
        .forEach(text -> faults.parses(() -> PlacementConstraint.parse(text)));
    service
        .getPlacement()
        .getSpreadList()
        .forEach(
            key ->
                faults.holds(
                    PlacementConstraint.label(key).isPresent(),
                    "it cannot be spread over '"
                        + key
                        + "', which is not a node's or an engine's label"));
  }

  private void port(Port port) {
    String name = "port " + PublishedPorts.describe(port);
    boolean inRange =
        IntStream.of(port.getTarget(), port.getPublished(), port.getPublishedEnd())
            .allMatch(number -> number <= LAST_PORT);
    faults.holds(inRange && port.getTarget() != 0, name + ": numbers go from 1 to " + LAST_PORT);
    faults.holds(
        port.getPublishedEnd() == 0
            || (port.getPublished() != 0 && port.getPublished() <= port.getPublishedEnd()),
        name + ": the range is empty");
    faults.holds(ADDRESS.matcher(port.getHostIp()).matches(), name + ": host_ip is not an address");
  }

  private void template(TaskTemplate template, Set<String> networks) {
    faults.holds(!template.getImage().isEmpty(), "it has no image");
    faults.labels(template.getLabelsMap());
    long memory = template.getLimits().getMemoryBytes();
    faults.holds(
        memory == 0 || memory >= LEAST_MEMORY,
        "its memory limit of "
            + ResourceFormat.bytes(memory)
            + " is below an engine's least, "
            + ResourceFormat.bytes(LEAST_MEMORY)
            + "; write a unit, as in 512m");
    ContainerSettingsNormalizer.faults(template.getContainer())
        .forEach(fault -> faults.holds(false, fault.toString()));
    TemplateExpander.faults(template).forEach(fault -> faults.holds(false, fault));
    for (String variable : template.getEnvironmentMap().keySet()) {
      faults.holds(
          !variable.isEmpty() && !variable.contains("="),
          "'" + variable + "' is not a variable's name");
    }
    template.getMountsList().forEach(this::mount);
    faults.unique(
        "mount target",
        Stream.concat(
            TaskTemplates.complete(template).getMountsList().stream().map(Mount::getTarget),
            template.getFilesList().stream().map(FileMount::getTarget)));
    faults.unique(
        "network", template.getNetworksList().stream().map(NetworkAttachment::getNetwork));
    for (NetworkAttachment attachment : template.getNetworksList()) {
      String network = attachment.getNetwork();
      faults.holds(
          RESOURCE.matcher(network).matches(), "'" + network + "' is not a network's name");
      faults.holds(
          !ResourceNames.ENGINE_NETWORKS.contains(network) || template.getNetworksCount() == 1,
          "a task on the network '" + network + "' can be on no other");
      faults.holds(
          attachment.getExternal() || networks.contains(network),
          "network '" + network + "' is neither external nor among the stack's networks");
    }
    List<String> test = template.getHealthCheck().getTestList();
    faults.holds(
        test.isEmpty()
            || test.equals(List.of("NONE"))
            || (test.size() > 1 && Set.of("CMD", "CMD-SHELL").contains(test.get(0))),
        "a health check's test is NONE, or CMD or CMD-SHELL and a command");
  }

  private void mount(Mount mount) {
    String name = "mount '" + mount.getTarget() + "'";
    String source = mount.getSource();
    faults.holds(mount.getTarget().startsWith("/"), name + ": its target must be an absolute path");
    String fault =
        switch (mount.getType()) {
          case MOUNT_TYPE_VOLUME ->
              source.isEmpty() || source.contains("{{") || RESOURCE.matcher(source).matches()
                  ? ""
                  : "'" + source + "' is not a volume's name";
          case MOUNT_TYPE_BIND ->
              source.startsWith("/") ? "" : "its source must be an absolute path";
          case MOUNT_TYPE_TMPFS -> source.isEmpty() ? "" : "a tmpfs has no source";
          case MOUNT_TYPE_UNSPECIFIED, UNRECOGNIZED -> "it has no type";
        };
    faults.holds(fault.isEmpty(), name + ": " + fault);
  }

  private void files(TaskTemplate template, Set<String> declared) {
    for (FileMount file : template.getFilesList()) {
      String name = ResourceNames.word(file.getKind()) + " '" + file.getName() + "'";
      faults.holds(
          file.getKind() != FILE_KIND_UNSPECIFIED, "file '" + file.getName() + "' has no kind");
      faults.holds(
          file.getExternal()
              || declared.contains(ResourceNames.file(file.getKind(), file.getName())),
          name + " is neither external nor among the stack's");
      faults.holds(
          file.getTarget().matches("/.*[^/]"),
          name + ": its target must be a file's absolute path");
      faults.holds(file.getMode() <= ALL_PERMISSIONS, name + ": its mode is beyond 0777");
    }
  }
}
