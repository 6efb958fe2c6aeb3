package dev.muster.loader.spec;

import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.merge.MergedComposeTree;
import dev.muster.loader.schema.UnknownKeyCheck;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.InputLimits;
import dev.muster.rules.ObjectNames;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Converts a merged stack into the spec to deploy: its services, and the networks, secrets and
 * configs that they use.
 */
public final class StackReader {
  private StackReader() {}

  /**
   * The result is valid only if no error was reported.
   *
   * @param builds receives the services' "build" sections, by their whole names
   */
  public static StackSpec read(MergedComposeTree stack, Map<String, ImageBuild> builds) {
    YamlCursor root = stack.root();
    UnknownKeyCheck.checkUnsupportedKeys(root.value(), root.diagnostics());
    var sizeLimit =
        new ExpansionLimit(
            InputLimits.FILE_BYTES,
            "the stack is larger than " + (InputLimits.FILE_BYTES >> 20) + " MiB once expanded");
    var networks = new NetworkReader(stack.name(), root);
    List<SecretAndConfigReader> fileReaders =
        List.of(
            new SecretAndConfigReader(FileKind.FILE_KIND_SECRET, stack, sizeLimit),
            new SecretAndConfigReader(FileKind.FILE_KIND_CONFIG, stack, sizeLimit));
    var relativeBinds = new RelativeBindResolver(stack.name(), stack.fileSystem(), sizeLimit);
    var reader = new ServiceReader(stack, networks, fileReaders, relativeBinds, sizeLimit);
    Map<String, ServiceSpec.Builder> enabled = new LinkedHashMap<>();
    root.read(
        "services",
        all -> {
          // Register every service first, so that an invalid service causes no further errors in
          // its dependants.
          all.fields().keySet().forEach(name -> enabled.put(name, ServiceSpec.newBuilder()));
          all.forEachField((name, service) -> enabled.put(name, reader.read(name, service)));
          all.forEachField(
              (name, service) ->
                  readBuild(stack, enabled, service)
                      .ifPresent(
                          build -> builds.put(ObjectNames.scoped(stack.name(), name), build)));
          relativeBinds.resolve();
          var dependencies = new DependencyReader(stack.services(), enabled, sizeLimit);
          all.forEachField(dependencies::read);
          var partners = new PartnerReader(enabled, dependencies, sizeLimit);
          all.forEachField(partners::read);
          dependencies.reportCycles();
          if (root.diagnostics().errors().isEmpty())
            partners.copyMounts(
                fileReaders.stream().flatMap(kind -> kind.owned().stream()).toList());
        });
    // An empty stack is an error, because with --prune it would remove every service.
    if (enabled.isEmpty() && root.diagnostics().errors().isEmpty()) {
      root.diagnostics().error(root.location(), "there are no services to run");
    }
    var spec = StackSpec.newBuilder().addAllNetworks(networks.owned());
    enabled.values().forEach(spec::addServices);
    fileReaders.forEach(kind -> spec.addAllFiles(kind.owned()));
    relativeBinds.addTo(spec);
    return spec.build();
  }

  private static Optional<ImageBuild> readBuild(
      MergedComposeTree stack, Map<String, ServiceSpec.Builder> services, YamlCursor service) {
    if (service.option("build").isEmpty()) return Optional.empty();
    if (!stack.fileSystem().equals(StackFileSystem.NONE))
      return Optional.of(new BuildReader(stack, services).read(service));
    service
        .required("build")
        .warn("ignored; a stack sent as text is not built, so use 'muster deploy'");
    return Optional.empty();
  }
}
