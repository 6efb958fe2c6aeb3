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
import dev.muster.model.placement.RequiredHostPaths;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.FolderContents;
import dev.muster.rules.InputLimits;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.ResourceFormat;
import dev.muster.rules.ResourceNames;
import dev.muster.rules.Subnet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Rejects specs that no engine could run. The loader checks stack files with friendlier messages and line numbers; this class guards the API, which any client can send a spec to.
 */
public final class SpecValidator {

  private final ValidationErrors faults = new ValidationErrors();

  private SpecValidator() {}

  /**
   * Throws an {@link ApiException} that lists every error in the stack.
   */
  public static void require(String stack, StackSpec spec) {
    var check = new SpecValidator();
    check.stack(stack, spec);
    check.faults.conclude();
  }

  /**
   * Validates a service that is sent on its own. Its networks and files are looked up later.
   */
  static void require(String stack, ServiceSpec service) {
    var check = new SpecValidator();
    check.owner(stack);
    check.service(
        service,
        Set.copyOf(TaskTemplates.networks(service.getTemplate())),
        service.getTemplate().getFilesList().stream()
            .map(file -> ResourceNames.file(file.getKind(), file.getName()))
            .collect(toSet()));
    check.faults.conclude();
  }

  /**
   * Validates the stack name, which may be empty, of a resource that is sent on its own.
   */
  static void requireOwner(String stack) {
    var check = new SpecValidator();
    check.owner(stack);
    check.faults.conclude();
  }

  static void require(NetworkSpec network) {
    var check = new SpecValidator();
    check.network(network);
    check.faults.conclude();
  }

  static void require(FileSpec file) {
    var check = new SpecValidator();
    check.file(file);
    check.faults.conclude();
  }

  private void owner(String stack) {
    faults.at("stack '" + stack + "'");
    faults.holds(
        stack.isEmpty() || ResourceNames.valid(stack),
        "its name is not valid: " + ResourceNames.RULE);
  }

  private void service(ServiceSpec service, Set<String> networks, Set<String> files) {
    faults.at("service '" + service.getName() + "'");
    faults.holds(
        ResourceNames.valid(service.getName()), "its name is not valid: " + ResourceNames.RULE);
    new ServiceSpecValidator(faults).check(service, networks, files);
  }

  private void network(NetworkSpec network) {
    faults.at("network '" + network.getName() + "'");
    faults.holds(
        ResourceNames.valid(network.getName()), "its name is not valid: " + ResourceNames.RULE);
    faults.holds(
        !ResourceNames.ENGINE_NETWORKS.contains(network.getName()),
        "every engine has a network of that name");
    faults.values(network);
    faults.labels(network.getLabelsMap());
    if (!network.getSubnet().isEmpty()) faults.parses(() -> Subnet.parse(network.getSubnet()));
    if (network.getMtu() != 0)
      faults.parses(() -> OverlayConstants.mtu(Integer.toUnsignedString(network.getMtu())));
  }

  private void file(FileSpec file) {
    faults.at(ResourceNames.word(file.getKind()) + " '" + file.getName() + "'");
    faults.holds(
        ServiceSpecValidator.RESOURCE.matcher(file.getName()).matches(),
        "its name is not valid: use letters, digits, '_', '-' and '.'");
    faults.holds(file.getKind() != FILE_KIND_UNSPECIFIED, "it has no kind");
    faults.holds(
        SecretAndConfigChanges.bytes(file).size() <= InputLimits.CONTENT_BYTES,
        "it is larger than " + ResourceFormat.bytes(InputLimits.CONTENT_BYTES));
    faults.holds(
        !file.hasFolder() || file.getContent().isEmpty(), "it has both a content and a folder");
    FolderContents.fault(file.getFolder()).ifPresent(fault -> faults.holds(false, fault));
    faults.values(file);
    faults.labels(file.getLabelsMap());
  }

  /**
   * Checks that dependencies exist and form no cycle, by repeatedly removing the services that depend on no remaining service.
   */
  private void dependencies(StackSpec spec) {
    Map<String, List<String>> needs = new TreeMap<>();
    spec.getServicesList()
        .forEach(
            service ->
                needs.put(
                    service.getName(),
                    service.getDependenciesList().stream().map(Dependency::getService).toList()));
    needs.forEach(
        (service, others) ->
            others.forEach(
                other ->
                    faults.holds(
                        needs.containsKey(other),
                        service + " depends on '" + other + "', which is not among its services")));
    boolean shrinking = true;
    while (shrinking)
      shrinking = needs.values().removeIf(others -> others.stream().noneMatch(needs::containsKey));
    faults.holds(
        needs.isEmpty(),
        "these services would wait for each other for ever: " + String.join(", ", needs.keySet()));
  }

  private void hostPaths(StackSpec spec) {
    Set<String> sources =
        spec.getServicesList().stream()
            .flatMap(service -> RequiredHostPaths.sources(service).stream())
            .collect(toSet());
    spec.getHostPathsMap()
        .forEach(
            (path, kind) -> {
              String name = "host path '" + path + "'";
              faults.holds(sources.contains(path), name + " is the source of no bind mount");
              faults.holds(
                  kind == PATH_KIND_FILE || kind == PATH_KIND_FILLED_FOLDER,
                  name + " must be a file or a filled folder");
            });
  }

  private void stack(String stack, StackSpec spec) {
    faults.at("stack '" + stack + "'");
    faults.holds(ResourceNames.valid(stack), "its name is not valid: " + ResourceNames.RULE);
    faults.holds(spec.getServicesCount() > 0, "it has no services");
    faults.holds(
        spec.getServicesCount() <= InputLimits.SERVICES_PER_STACK,
        "it has more than " + InputLimits.SERVICES_PER_STACK + " services");
    faults.known(spec);
    faults.unique("service", spec.getServicesList().stream().map(ServiceSpec::getName));
    faults.unique("network", spec.getNetworksList().stream().map(NetworkSpec::getName));
    List<String> files =
        spec.getFilesList().stream()
            .map(file -> ResourceNames.file(file.getKind(), file.getName()))
            .toList();
    faults.unique("file", files.stream());
    faults.unique(
        "address",
        spec.getServicesList().stream()
            .flatMap(service -> service.getTemplate().getNetworksList().stream())
            .filter(on -> !on.getAddress().isEmpty())
            .map(on -> on.getAddress() + " on " + on.getNetwork()));
    dependencies(spec);
    hostPaths(spec);
    spec.getNetworksList().forEach(this::network);
    spec.getFilesList().forEach(this::file);
    Set<String> declared = Set.copyOf(files);
    Set<String> networks =
        spec.getNetworksList().stream().map(NetworkSpec::getName).collect(toSet());
    for (ServiceSpec service : spec.getServicesList()) {
      service(service, networks, declared);
      faults.holds(
          service.getName().startsWith(ResourceNames.scoped(stack, "")),
          "its name must begin with '" + ResourceNames.scoped(stack, "") + "'");
    }
  }
}
