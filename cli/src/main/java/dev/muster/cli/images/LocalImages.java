package dev.muster.cli.images;

import static dev.muster.api.v1.PullPolicy.PULL_POLICY_BUILD;
import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.util.Objects.requireNonNull;

import dev.muster.api.v1.LocalImageOffer;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.cli.CommandEnvironment;
import dev.muster.loader.LoadedStack;
import dev.muster.loader.spec.ImageBuild;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.ImageName;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The images that the user's machine has or can build for one deploy. They are offered to the
 * cluster, which knows what the registries and the nodes have, and only those that it wants are
 * sent.
 */
public final class LocalImages {
  /** Which of the images that have a "build" section a deploy may build. */
  public enum BuildPolicy {
    MISSING,
    ALWAYS,
    NEVER
  }

  private final CommandEnvironment environment;
  private final BuildPolicy policy;
  private final LocalDockerCli docker;
  private final String stack;
  private final Map<String, ImageBuild> builds;

  /**
   * By service. An invalid name is left for the gateway to report, and a digest is a registry's.
   */
  private final Map<String, ImageName> names = new LinkedHashMap<>();

  private final Set<ImageName> neverPulled = new HashSet<>();
  private final Set<ImageName> unnamed = new HashSet<>();
  private final Set<ImageName> toRebuild = new LinkedHashSet<>();
  private final Set<ImageName> built = new HashSet<>();
  private final Map<ImageName, LocalImage> images = new HashMap<>();
  private Optional<String> dockerError = Optional.empty();

  /** Looks the stack's images up in the user's engine, and builds nothing yet. */
  public LocalImages(
      CommandEnvironment environment,
      String stack,
      LoadedStack loaded,
      BuildPolicy policy,
      Consumer<String> warn) {
    this.environment = environment;
    this.stack = stack;
    this.policy = policy;
    docker = new LocalDockerCli(environment);
    builds = loaded.builds();
    loaded.spec().getServicesList().forEach(this::add);
    if (policy == BuildPolicy.ALWAYS && toRebuild.isEmpty())
      warn.accept("--build found no service to build");
    try {
      if (!names.isEmpty())
        images.putAll(docker.inspect(stack, new LinkedHashSet<>(names.values())));
    } catch (LocalDockerCli.UnavailableException e) {
      if (!toRebuild.isEmpty()) throw failure("cannot build: " + e.getMessage());
      if (!builds.isEmpty() && policy != BuildPolicy.NEVER)
        warn.accept("nothing is built, since Docker cannot be used here: " + e.getMessage());
      dockerError = Optional.of(String.valueOf(e.getMessage()));
    }
    images.entrySet().removeIf(image -> isOutdated(image.getKey(), image.getValue()));
  }

  /** What the cluster may ask for, by service. */
  public Map<String, LocalImageOffer> offers() {
    Map<String, LocalImageOffer> offers = new HashMap<>();
    names.forEach((service, name) -> offer(name).ifPresent(offer -> offers.put(service, offer)));
    return offers;
  }

  /** Builds the images that the user asked for. */
  public void buildPreferred() {
    toRebuild.forEach(this::buildIfMissing);
  }

  /**
   * Builds those of the services' images that are missing. If none is, sends them: the cluster
   * should see a new build's platform before the user waits for its upload.
   */
  public void provide(List<String> services) {
    List<ImageName> wanted =
        services.stream().map(service -> requireNonNull(names.get(service))).distinct().toList();
    if (images.keySet().containsAll(wanted))
      wanted.forEach(
          name ->
              new ImageUpload(environment, displayName(name), requireNonNull(images.get(name)))
                  .run());
    else wanted.forEach(this::buildIfMissing);
  }

  /** What {@link #provide} would do for the service. */
  public String describe(String service) {
    ImageName name = requireNonNull(names.get(service));
    return displayName(name)
        + (images.containsKey(name) ? " would be sent" : " would be built, and sent if it differs");
  }

  /** Fails if the service's image is missing, and its build could not even start. */
  public void requireBuildable(String service) {
    ImageName name = requireNonNull(names.get(service));
    List<String> services = builders(name);
    if (images.containsKey(name) || services.isEmpty()) return;
    if (dockerError.isPresent())
      throw failure(
          "cannot build %s: %s\nTo keep the image that the cluster has, deploy with --no-build."
              .formatted(displayName(name), dockerError.get()));
    List<String> errors = requireNonNull(builds.get(services.get(0))).errors();
    if (!errors.isEmpty()) throw usageError(String.join("\n", errors));
    if (services.stream().map(builds::get).distinct().count() > 1)
      throw usageError(
          String.join(" and ", services)
              + " build "
              + displayName(name)
              + " in different ways; give each an image of its own");
  }

  static Optional<ImageName> parseName(String text) {
    try {
      return Optional.of(ImageName.parse(text)).filter(name -> name.digest().isEmpty());
    } catch (IllegalArgumentException invalid) {
      return Optional.empty();
    }
  }

  private void add(ServiceSpec service) {
    ImageName name = parseName(service.getTemplate().getImage()).orElse(null);
    if (name == null) return;
    names.put(service.getName(), name);
    ImageBuild build = builds.get(service.getName());
    if (build != null && !build.named()) unnamed.add(name);
    if (ServiceSpecs.neverPulls(service)) neverPulled.add(name);
    if (build == null || policy == BuildPolicy.NEVER) return;
    if (policy == BuildPolicy.ALWAYS || service.getPullPolicy() == PULL_POLICY_BUILD)
      toRebuild.add(name);
  }

  private boolean isOutdated(ImageName name, LocalImage image) {
    return toRebuild.contains(name)
        || builders(name).stream()
            .map(service -> requireNonNull(builds.get(service)).platform())
            .anyMatch(
                asked ->
                    !asked.isEmpty()
                        && !CpuArchitectures.runsOn(asked, image.description().getPlatform()));
  }

  private Optional<LocalImageOffer> offer(ImageName name) {
    LocalImage image = images.get(name);
    boolean buildable = !builders(name).isEmpty();
    if (!buildable && (image == null || (image.pulled() && !neverPulled.contains(name))))
      return Optional.empty();
    var offer =
        LocalImageOffer.newBuilder()
            .setBuildable(buildable)
            .setPreferred(toRebuild.contains(name))
            .setBuilt(built.contains(name))
            .setNoBuild(policy == BuildPolicy.NEVER)
            .setUnnamed(unnamed.contains(name));
    if (image != null)
      offer
          .setKey(image.key())
          .setPlatform(image.description().getPlatform())
          .setEngineId(image.engineId());
    return Optional.of(offer.build());
  }

  /** The services with a "build" section that makes this image. Others may only run it. */
  private List<String> builders(ImageName name) {
    return names.keySet().stream()
        .filter(service -> name.equals(names.get(service)) && builds.containsKey(service))
        .toList();
  }

  private void buildIfMissing(ImageName name) {
    List<String> services = builders(name);
    if (images.containsKey(name) || services.isEmpty()) return;
    String service = services.get(0);
    requireBuildable(service);
    ImageBuild build = requireNonNull(builds.get(service));
    if (!built.add(name)) throw usageError("the build of " + service + " needs its own image");

    build.bases().stream()
        .flatMap(base -> Stream.ofNullable(names.get(base)))
        .forEach(this::buildIfMissing);
    environment.printErr(service + ": building " + displayName(name));
    docker.build(service, displayName(name), build);
    try {
      images.putAll(docker.inspect(stack, Set.of(name)));
    } catch (LocalDockerCli.UnavailableException e) {
      throw failure("cannot inspect " + displayName(name) + ": " + e.getMessage());
    }
    if (!images.containsKey(name))
      throw failure("the builder did not load " + displayName(name) + " into Docker");
  }

  private static String displayName(ImageName name) {
    return name.toString().replaceFirst("^docker\\.io/(library/(?!.*/))?", "");
  }
}
