package dev.muster.loader.spec;

import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.merge.MergedStack;
import dev.muster.loader.schema.UnknownKeyCheck;
import dev.muster.loader.values.ConfigValue;
import dev.muster.rules.InputLimits;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Converts a merged stack into the spec to deploy: its services, and the networks, secrets and configs that they use.
 */
public final class StackReader {
  private StackReader() {}

  /**
   * The result is valid only if no error was reported.
   */
  public static StackSpec read(MergedStack stack) {
    ConfigValue root = stack.root();
    UnknownKeyCheck.treatments(root.value(), root.findings());
    var size =
        new ExpansionLimit(
            InputLimits.FILE_BYTES,
            "the stack is larger than " + (InputLimits.FILE_BYTES >> 20) + " MiB once expanded");
    var networks = new NetworkAttachmentReader(new TopLevelNetworks(stack.name(), root));
    List<SecretAndConfigReader> files =
        Stream.of(FileKind.FILE_KIND_SECRET, FileKind.FILE_KIND_CONFIG)
            .map(
                kind ->
                    new SecretAndConfigReader(kind, stack.surroundings(), stack.variables(), size))
            .toList();
    files.forEach(kind -> kind.declare(stack.name(), root));
    var relativeBinds = new RelativeBinds(stack.name(), stack.surroundings(), size);
    var reader = new ServiceReader(stack, networks, files, relativeBinds, size);
    Map<String, ServiceSpec.Builder> running = new LinkedHashMap<>();
    root.read(
        "services",
        all -> {
          // Register every service first, so that an invalid service causes no further errors in
          // its dependants.
          all.fields().keySet().forEach(name -> running.put(name, ServiceSpec.newBuilder()));
          all.eachField((name, service) -> running.put(name, reader.read(name, service)));
          relativeBinds.resolve();
          var dependencies = new DependencyReader(stack.services(), running, size);
          all.eachField(dependencies::read);
          dependencies.refuseCycles();
        });
    // An empty stack is an error, because with --prune it would remove every service.
    if (running.isEmpty() && root.findings().errors().isEmpty()) {
      root.findings().error(root.place(), "there are no services to run");
    }
    var spec = StackSpec.newBuilder().addAllNetworks(networks.owned());
    running.values().forEach(spec::addServices);
    files.forEach(kind -> spec.addAllFiles(kind.owned()));
    relativeBinds.addTo(spec);
    return spec.build();
  }
}
