package dev.muster.loader.spec;

import dev.muster.api.v1.Placement;
import dev.muster.api.v1.Resources;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.GenericResources;
import dev.muster.rules.PlacementConstraint;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Reads a service's placement (platform, constraints, preferences) and its CPU and memory limits
 * and reservations.
 */
final class PlacementReader {
  private static final Pattern PLATFORM = Pattern.compile("[\\w.-]+(/[\\w.-]+){0,2}");
  private static final Set<String> SYSTEMS = Set.of("linux", "windows", "wasi", "wasip1");
  private static final double NANOS_PER_CPU = 1e9;

  private static final int MAX_CPUS = 1_000_000;

  private PlacementReader() {}

  static void read(YamlCursor service, ServiceSpec.Builder spec) {
    var placement = Placement.newBuilder();
    var limits = Resources.newBuilder();
    var reserved = Resources.newBuilder();
    service.readUnlessEmpty("platform", platform -> placement.addPlatforms(platform(platform)));
    service.read("cpus", cpus -> cpus(cpus, limits));
    service.read("mem_limit", memory -> memory(memory, limits));
    service.read("mem_reservation", memory -> memory(memory, reserved));
    service.read(
        "deploy",
        deploy -> {
          deploy.read("placement", from -> placement(from, placement));
          deploy.read(
              "resources",
              resources -> {
                resources.read("limits", from -> resources(from, limits));
                resources.read("reservations", from -> reservations(from, reserved));
              });
        });
    if (limits.getMemoryBytes() > 0 && reserved.getMemoryBytes() > limits.getMemoryBytes()) {
      service.error("it reserves more memory than its limit allows");
    }
    if (placement.build().getSerializedSize() > 0) spec.setPlacement(placement);
    if (limits.build().getSerializedSize() > 0) spec.getTemplateBuilder().setLimits(limits);
    if (reserved.build().getSerializedSize() > 0) {
      spec.getTemplateBuilder().setReservations(reserved);
    }
  }

  private static void placement(YamlCursor from, Placement.Builder placement) {
    Set<String> constraints = new LinkedHashSet<>();
    from.readItems(
        "constraints",
        item -> constraints.add(item.parseWith(PlacementConstraint::parse).toString()));
    placement.addAllConstraints(constraints);
    from.readItems("preferences", item -> item.read("spread", key -> spread(key, placement)));
    from.read("max_replicas_per_node", max -> placement.setMaxReplicasPerNode(max.count()));
  }

  // Only warns about a value that is not a label: Swarm ignores it silently, so working stack files
  // contain such lines.
  private static void spread(YamlCursor key, Placement.Builder placement) {
    PlacementConstraint.labelKey(key.text().strip())
        .ifPresentOrElse(
            placement::addSpread,
            () ->
                key.warn(
                    "ignored, as only node.labels.NAME and engine.labels.NAME can be spread over;"
                        + " tasks are spread over nodes anyway"));
  }

  private static String platform(YamlCursor platform) {
    String text = platform.text().toLowerCase(Locale.ROOT);
    if (!PLATFORM.matcher(text).matches()) {
      throw platform.invalid("'" + platform.text() + "' is not a platform such as linux/arm64");
    }
    return text.contains("/") || SYSTEMS.contains(text) ? text : "linux/" + text;
  }

  private static void resources(YamlCursor from, Resources.Builder resources) {
    from.read("cpus", cpus -> cpus(cpus, resources));
    from.read("memory", memory -> memory(memory, resources));
  }

  private static void reservations(YamlCursor from, Resources.Builder reserved) {
    resources(from, reserved);
    from.readItems(
        "generic_resources", item -> generic(item.required("discrete_resource_spec"), reserved));
  }

  private static void generic(YamlCursor from, Resources.Builder reserved) {
    String kind = from.required("kind").text();
    long units = from.required("value").integer();
    if (reserved.containsGeneric(kind)) throw from.invalid("'" + kind + "' is reserved twice");
    if (units == 0) return;
    GenericResources.validate(kind, units).ifPresent(from::error);
    reserved.putGeneric(kind, units);
  }

  private static void cpus(YamlCursor from, Resources.Builder resources) {
    double cpus = from.decimal();
    if (cpus < 0 || cpus > MAX_CPUS) {
      throw from.invalid("'" + from.text() + "' is not a number of processors such as 0.5");
    }
    resources.setNanoCpus(
        requireSameAmount(from, resources.getNanoCpus(), Math.round(cpus * NANOS_PER_CPU)));
  }

  private static void memory(YamlCursor from, Resources.Builder resources) {
    resources.setMemoryBytes(requireSameAmount(from, resources.getMemoryBytes(), from.bytes()));
  }

  private static long requireSameAmount(YamlCursor from, long earlier, long amount) {
    if (earlier == 0 || earlier == amount) return amount;
    throw from.invalid("the service sets another amount outside 'deploy'; keep one of the two");
  }
}
