package dev.muster.model.command;

import static dev.muster.api.v1.FileKind.FILE_KIND_UNSPECIFIED;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILE;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILLED_FOLDER;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.FileSpec;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.AddressPool;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.FileTemplates;
import dev.muster.rules.FolderConfigRules;
import dev.muster.rules.InputLimits;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Rejects specs that no engine could run. The loader checks stack files with friendlier messages
 * and line numbers; this class guards the API, which any client can send a spec to.
 */
public final class StackSpecValidator {

  private final ValidationErrors errors = new ValidationErrors();

  private StackSpecValidator() {}

  /** Throws an {@link ApiException} that lists every error in the stack. */
  public static void validate(String stack, StackSpec spec) {
    run(validator -> validator.stack(stack, spec));
  }

  /** Validates a service that is sent on its own. Its networks and files are looked up later. */
  public static void validate(String stack, ServiceSpec service) {
    var validator = new StackSpecValidator();
    validator.checkStackName(stack);
    Set<String> files = ServiceSpecs.fileKeys(service).collect(toSet());
    validator.service(service, Set.copyOf(ServiceSpecs.networks(service)), files);
    validator.errors.throwIfAny();
  }

  /** Validates the stack name, which may be empty, of a resource that is sent on its own. */
  static void validateStackName(String stack) {
    run(validator -> validator.checkStackName(stack));
  }

  static void validate(NetworkSpec network) {
    run(validator -> validator.network(network));
  }

  static void validate(FileSpec file) {
    run(validator -> validator.file(file));
  }

  private static void run(Consumer<StackSpecValidator> check) {
    var validator = new StackSpecValidator();
    check.accept(validator);
    validator.errors.throwIfAny();
  }

  /** Checks a resource's name, and makes that resource the location of the errors that follow. */
  private void begin(String kind, String name) {
    errors.setLocation(kind + " '" + name + "'");
    errors.check(ObjectNames.isValid(name), "its name is not valid: " + ObjectNames.RULE);
  }

  private void checkStackName(String stack) {
    if (!stack.isEmpty()) begin("stack", stack);
  }

  private void service(ServiceSpec service, Set<String> networks, Set<String> files) {
    begin("service", service.getName());
    new ServiceSpecValidator(errors).check(service, networks, files);
  }

  private void network(NetworkSpec network) {
    begin("network", network.getName());
    errors.check(
        !ObjectNames.ENGINE_NETWORKS.contains(network.getName()),
        "every engine has a network of that name");
    errors.checkValues(network);
    errors.labels(network.getLabelsMap());
    if (!network.getSubnet().isEmpty()) errors.checkParses(() -> Subnet.parse(network.getSubnet()));
    errors.checkParses(() -> AddressPool.validate(network));
    if (network.getMtu() != 0)
      errors.checkParses(
          () -> OverlayConstants.parseMtu(Integer.toUnsignedString(network.getMtu())));
  }

  private void file(FileSpec file) {
    errors.setLocation(ObjectNames.kindName(file.getKind()) + " '" + file.getName() + "'");
    errors.check(
        ServiceSpecValidator.RESOURCE_NAME.matcher(file.getName()).matches(),
        "its name is not valid: use letters, digits, '_', '-' and '.'");
    errors.check(file.getKind() != FILE_KIND_UNSPECIFIED, "it has no kind");
    errors.check(
        SecretAndConfigChanges.bytes(file).size() <= InputLimits.CONTENT_BYTES,
        "it is larger than " + CpuAndMemoryFormat.bytes(InputLimits.CONTENT_BYTES));
    errors.check(
        !file.hasFolder() || file.getContent().isEmpty(), "it has both a content and a folder");
    FolderConfigRules.validate(file.getFolder()).ifPresent(error -> errors.check(false, error));
    FileTemplates.validate(file).ifPresent(error -> errors.check(false, error));
    errors.checkValues(file);
    errors.labels(file.getLabelsMap());
  }

  /**
   * Checks that dependencies exist and form no cycle, by repeatedly removing the services that
   * depend on no remaining service.
   */
  private void checkDependencies(StackSpec spec) {
    Map<String, List<String>> needs = new TreeMap<>();
    for (ServiceSpec service : spec.getServicesList())
      needs.put(
          service.getName(),
          service.getDependenciesList().stream().map(Dependency::getService).toList());
    for (var service : needs.entrySet()) {
      for (String other : service.getValue())
        errors.check(
            needs.containsKey(other),
            service.getKey() + " depends on '" + other + "', which is not among its services");
    }
    boolean shrinking = true;
    while (shrinking)
      shrinking = needs.values().removeIf(others -> others.stream().noneMatch(needs::containsKey));
    errors.check(
        needs.isEmpty(),
        "these services would wait for each other for ever: " + String.join(", ", needs.keySet()));
  }

  private void checkPartners(StackSpec spec) {
    Map<String, ServiceSpec> byName = new HashMap<>();
    spec.getServicesList().forEach(service -> byName.put(service.getName(), service));
    for (ServiceSpec service : spec.getServicesList()) {
      for (String name : TaskTemplates.partners(service.getTemplate())) {
        ServiceSpec partner = byName.get(name);
        if (partner == null) continue;
        errors.check(
            !ServiceSpecs.isGlobal(service) || ServiceSpecs.isGlobal(partner),
            "%s is global and runs beside %s, which must then be global too"
                .formatted(service.getName(), name));
        boolean takesVolumes =
            service.getTemplate().getVolumesFromList().stream()
                .anyMatch(from -> from.getService().equals(name));
        errors.check(
            !takesVolumes || !DataClaims.isDisposable(partner),
            "%s cannot take volumes from %s, whose data is disposable"
                .formatted(service.getName(), name));
      }
    }
  }

  private void checkHostPaths(StackSpec spec) {
    Set<String> sources =
        spec.getServicesList().stream()
            .flatMap(service -> ServiceSpecs.bindSources(service).stream())
            .collect(toSet());
    spec.getHostPathsMap()
        .forEach(
            (path, kind) -> {
              String name = "host path '" + path + "'";
              errors.check(sources.contains(path), name + " is the source of no bind mount");
              errors.check(
                  kind == PATH_KIND_FILE || kind == PATH_KIND_FILLED_FOLDER,
                  name + " must be a file or a filled folder");
            });
  }

  private void stack(String stack, StackSpec spec) {
    begin("stack", stack);
    errors.check(spec.getServicesCount() > 0, "it has no services");
    errors.check(
        spec.getServicesCount() <= InputLimits.SERVICES_PER_STACK,
        "it has more than " + InputLimits.SERVICES_PER_STACK + " services");
    errors.checkNoUnknownFields(spec);
    errors.checkUnique("service", spec.getServicesList().stream().map(ServiceSpec::getName));
    errors.checkUnique("network", spec.getNetworksList().stream().map(NetworkSpec::getName));
    List<String> files = spec.getFilesList().stream().map(SecretAndConfigChanges::key).toList();
    errors.checkUnique("file", files.stream());
    errors.checkUnique(
        "address",
        spec.getServicesList().stream()
            .flatMap(service -> service.getTemplate().getNetworksList().stream())
            .filter(attachment -> !attachment.getAddress().isEmpty())
            .map(attachment -> attachment.getAddress() + " on " + attachment.getNetwork()));
    checkDependencies(spec);
    checkPartners(spec);
    checkHostPaths(spec);
    spec.getNetworksList().forEach(this::network);
    spec.getFilesList().forEach(this::file);
    Set<String> declared = Set.copyOf(files);
    Set<String> networks =
        spec.getNetworksList().stream().map(NetworkSpec::getName).collect(toSet());
    for (ServiceSpec service : spec.getServicesList()) {
      service(service, networks, declared);
      errors.check(
          service.getName().startsWith(ObjectNames.scoped(stack, "")),
          "its name must begin with '" + ObjectNames.scoped(stack, "") + "'");
    }
  }
}
