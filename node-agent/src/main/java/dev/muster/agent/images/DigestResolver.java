package dev.muster.agent.images;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.agent.images.LocalImageFinder.LocalImage;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.rules.ImageName;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Resolves an image's name to a pin for a deploy. The lookup goes through the engine, so it uses
 * the same mirrors and certificates as a pull.
 */
record DigestResolver(
    BlockingCallExecutor executor,
    LocalImageFinder local,
    ManifestCheck manifests,
    LoginFallback fallback,
    Duration timeout) {
  private static final PinnedImage NO_PIN = PinnedImage.getDefaultInstance();

  /** Limits the local lookup that follows the registry's answer. The reply can do without it. */
  private static final Duration LOCAL_LOOKUP_TIMEOUT = Duration.ofSeconds(1);

  Future<ResolveReply> resolve(ResolveRequest request) {
    String text = request.getImage();
    ImageRequest pinned = ImageRequest.of(text, request.getPinned());
    Future<String> platform = local.platform();
    Future<Optional<LocalImage>> foundByName = local.find(ImageRequest.of(text, NO_PIN));
    Future<PinnedImage> resolved =
        queryRegistry(request)
            .compose(image -> platform.map(node -> checkPlatform(text, image, node)))
            .compose(image -> withLocalId(text, image, foundByName));
    Future<Optional<LocalImage>> localImage =
        pinned.pinned() ? local.find(pinned) : succeededFuture(Optional.empty());
    return Future.join(resolved, foundByName, localImage)
        .transform(
            all -> {
              ResolveReply.Builder reply = ResolveReply.newBuilder().setId(request.getId());
              if (resolved.succeeded()) reply.setResolved(resolved.result());
              else reply.setProblem(errorToReport(resolved, foundByName).toProblem(Instant.now()));
              Optional<LocalImage> held =
                  localImage.succeeded() ? localImage.result() : Optional.empty();
              if (foundByName.succeeded())
                foundByName.result().ifPresent(image -> reply.setLocal(compared(image, held)));
              return succeededFuture(reply.setHoldsPinned(held.isPresent()).build());
            });
  }

  /** The node's image of the name, which lists the pinned one if it is only a rebuild of that. */
  private static PinnedImage compared(LocalImage named, Optional<LocalImage> pinned) {
    return pinned
        .filter(held -> held.content().equals(named.content()))
        .map(LocalImage::image)
        .filter(held -> !held.getImageId().equals(named.image().getImageId()))
        .map(held -> named.image().toBuilder().addSameContent(held.getImageId()).build())
        .orElse(named.image());
  }

  /** Tests the request's credential with a login through the engine, which stores nothing. */
  Future<ResolveReply> tryLogin(ResolveRequest request) {
    RegistryCredential credential = request.getCredential();
    ResolveReply.Builder reply = ResolveReply.newBuilder().setId(request.getId());
    return askRegistry(
            credential.getRegistry(),
            BlockingCallExecutor.LOGIN_DEADLINE,
            docker -> docker.post("/auth", RegistryAuth.json(credential)))
        .map(accepted -> reply.build())
        .otherwise(
            failure ->
                reply.setProblem(PullException.of(failure).toProblem(Instant.now())).build());
  }

  /**
   * Chooses the error to report. The local lookup's error replaces the registry's if the engine is
   * down, or if the registry denied the image and the node has a build for the wrong platform.
   */
  private static PullException errorToReport(AsyncResult<?> query, AsyncResult<?> localLookup) {
    PullException registry = PullException.of(query.cause());
    if (localLookup.succeeded()) return registry;
    PullException node = PullException.of(localLookup.cause());
    boolean wrongPlatform =
        node.kind() == CAUSE_IMAGE_WRONG_PLATFORM && PullBackoff.isDenial(registry.kind());
    return wrongPlatform || node.kind() == CAUSE_ENGINE_UNAVAILABLE ? node : registry;
  }

  private Future<PinnedImage> queryRegistry(ResolveRequest request) {
    ImageName name;
    try {
      name = ImageRequest.of(request.getImage(), NO_PIN).name();
    } catch (PullException invalid) {
      return failedFuture(invalid);
    }
    if (request.getLocalOnly()) return failedFuture(PullException.notOnNode());
    if (request.getCredentialOnly())
      return lookUp(name, request.getPinned(), request.getCredential());
    List<RegistryCredential> logins = new ArrayList<>(request.getFallbackCredentialsList());
    if (request.hasCredential()) logins.add(0, request.getCredential());
    String earlier =
        request.getEarlierDigest().isEmpty()
            ? request.getPinned().getDigest()
            : request.getEarlierDigest();
    return fallback.tryEach(
        name.registry(),
        logins,
        login ->
            lookUp(name, request.getPinned(), login)
                .compose(found -> compared(name, found, earlier, login)));
  }

  /** The registry's image, which lists the earlier digest if only attestations have changed. */
  private Future<PinnedImage> compared(
      ImageName name, PinnedImage found, String earlier, RegistryCredential login) {
    if (earlier.isEmpty() || earlier.equals(found.getDigest())) return succeededFuture(found);
    return manifests
        .haveSameImages(name, found.getDigest(), earlier, login)
        .map(same -> same ? found.toBuilder().addSameContent(earlier).build() : found);
  }

  private Future<PinnedImage> lookUp(ImageName name, PinnedImage pinned, RegistryCredential login) {
    String path = "/distribution/" + escape(name.toString()) + "/json";
    Request.Builder lookUp = RegistryAuth.request(Method.GET, path, login);
    return manifests
        .confirms(name, pinned.getDigest(), login)
        .compose(
            same ->
                same
                    ? succeededFuture(pinned.toBuilder().clearImageId().build())
                    : askRegistry(name.registry(), timeout, docker -> docker.send(lookUp))
                        .map(body -> parsePin(new JsonObject(body))));
  }

  private Future<String> askRegistry(
      String registry, Duration deadline, Function<EngineConnection, String> request) {
    return executor.call(
        deadline, registry, late -> new PullException(CAUSE_REGISTRY_UNREACHABLE, late), request);
  }

  private static PinnedImage parsePin(JsonObject found) {
    List<String> platforms =
        objectsAt(found, "Platforms")
            .map(it -> ImagePlatforms.of(it.getString("os"), it.getString("architecture")))
            .filter(platform -> !platform.isEmpty())
            .distinct()
            .toList();
    String digest = found.getJsonObject("Descriptor").getString("digest");
    return PinnedImage.newBuilder().setDigest(digest).addAllPlatforms(platforms).build();
  }

  private static PinnedImage checkPlatform(String text, PinnedImage image, String node) {
    ImagePlatforms.requireMatch(text, image.getPlatformsList(), node);
    return image;
  }

  private Future<PinnedImage> withLocalId(
      String text, PinnedImage image, Future<Optional<LocalImage>> foundByName) {
    String digest = image.getDigest();
    boolean same =
        foundByName.succeeded()
            && foundByName.result().filter(it -> it.image().getDigest().equals(digest)).isPresent();
    return (same ? foundByName : local.find(ImageRequest.of(text, image)))
        .timeout(LOCAL_LOOKUP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .map(found -> found.map(it -> it.image().getImageId()).orElse(digest))
        // In the containerd store the id only repeats the digest.
        .map(id -> id.equals(digest) ? image : image.toBuilder().setImageId(id).build())
        .otherwise(image);
  }
}
