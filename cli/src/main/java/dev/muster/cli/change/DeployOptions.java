package dev.muster.cli.change;

import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.LocalImageOffer;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ResolveImage;
import dev.muster.api.v1.StackSpec;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.cli.images.LocalImages;
import dev.muster.cli.images.LocalImages.BuildPolicy;
import dev.muster.cli.registry.StoredDockerLogins;
import dev.muster.cli.render.StackFileOptions;
import dev.muster.loader.LoadedStack;
import dev.muster.model.spec.HookImages;
import dev.muster.rules.ImageName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The options that {@code deploy} and {@code plan} share, and the request built from them. */
final class DeployOptions {
  @Parameters(paramLabel = "STACK", converter = NonBlank.class, description = "The stack's name.")
  private String stack = "";

  @Mixin private final StackFileOptions files = new StackFileOptions();

  @Option(
      names = "--prune",
      description = "Remove the stack's services that the files no longer name.")
  private boolean prune;

  @Option(
      names = "--wait-for-image",
      description = "Accept images that are unknown or refused for now, and wait for them.")
  private boolean waitForImage;

  @Option(
      names = "--resolve-image",
      paramLabel = "WHEN",
      converter = ResolveImageConverter.class,
      description =
          "When to ask the registry what a tag stands for: always (default), changed or never.")
  private ResolveImage resolveImage = ResolveImage.RESOLVE_IMAGE_ALWAYS;

  @Option(
      names = "--with-registry-auth",
      description = "Store your `docker login` for the stack's registries, for this stack alone.")
  private boolean withRegistryAuth;

  @Option(
      names = "--build",
      description = "Build the services that have `build`, even if their images exist.")
  private boolean build;

  @Option(
      names = "--no-build",
      description =
          "Build nothing. A service whose image you lack keeps the one that the cluster has.")
  private boolean noBuild;

  /** A request, with the images that this machine could add to it. */
  record Prepared(DeployRequest withoutImages, LocalImages images) {
    /** Makes a call with the request. A gateway of the last release takes no images. */
    <A> A send(Function<DeployRequest, A> call) {
      Map<String, LocalImageOffer> offers = images.offers();
      try {
        return call.apply(withoutImages.toBuilder().putAllLocalImages(offers).build());
      } catch (GatewayErrorException refusal) {
        if (!refusal.error().getMessage().contains("Cannot find field: localImages")) throw refusal;
        if (offers.values().stream().anyMatch(LocalImageOffer::getPreferred))
          throw CommandException.failure("a build cannot be sent until the cluster is upgraded");
        return call.apply(withoutImages);
      }
    }
  }

  Prepared prepare(CommandEnvironment environment, Consumer<String> warn) {
    if (build && noBuild) throw CommandException.usageError("give --build or --no-build, not both");
    BuildPolicy policy =
        build ? BuildPolicy.ALWAYS : noBuild ? BuildPolicy.NEVER : BuildPolicy.MISSING;
    LoadedStack loaded = files.load(stack, environment);
    loaded.warnings().forEach(warn);
    var request =
        DeployRequest.newBuilder()
            .setStack(stack)
            .setSpec(loaded.spec())
            .setPrune(prune)
            .setWaitForImage(waitForImage)
            .setResolveImage(resolveImage);
    if (withRegistryAuth)
      request.addAllCredentials(findCredentials(environment, loaded.spec(), warn));
    return new Prepared(request.build(), new LocalImages(environment, stack, loaded, policy, warn));
  }

  /** Finds the user's logins for the stack's registries. No other login is sent to the cluster. */
  private static List<RegistryCredential> findCredentials(
      CommandEnvironment environment, StackSpec spec, Consumer<String> warn) {
    var logins = new StoredDockerLogins(environment);
    List<RegistryCredential> found = new ArrayList<>();
    var registries =
        spec.getServicesList().stream()
            .flatMap(HookImages::withServiceImage)
            .flatMap(DeployOptions::registry)
            .distinct();
    for (String registry : registries.toList()) {
      Optional<RegistryCredential> login = logins.find(registry);
      if (login.isPresent()) found.add(login.get());
      else warn.accept("--with-registry-auth found no `docker login` for " + registry);
    }
    return found;
  }

  private static Stream<String> registry(String image) {
    try {
      return Stream.of(ImageName.parse(image).registry());
    } catch (IllegalArgumentException invalid) {
      // The gateway reports the invalid name, together with every other image that cannot run.
      return Stream.empty();
    }
  }

  static final class ResolveImageConverter implements ITypeConverter<ResolveImage> {
    @Override
    public ResolveImage convert(String text) {
      return switch (text) {
        case "always" -> ResolveImage.RESOLVE_IMAGE_ALWAYS;
        case "changed" -> ResolveImage.RESOLVE_IMAGE_CHANGED;
        case "never" -> ResolveImage.RESOLVE_IMAGE_NEVER;
        default -> throw ArgumentConverters.expected("always, changed or never", text);
      };
    }
  }
}
