package dev.muster.agent.images;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import dev.muster.agent.images.ImageApiClient.BufferedResponse;
import dev.muster.agent.images.LocalImageFinder.LocalImage;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * Resolves an image's name to a pin for a deploy. The lookup goes through the engine, so it uses
 * the same mirrors and certificates as a pull.
 */
final class DigestResolver {
  private static final PinnedImage NO_PIN = PinnedImage.getDefaultInstance();

  /** Limits the local lookup that follows the registry's answer. The reply can do without it. */
  private static final Duration LOCAL_LOOKUP_TIMEOUT = Duration.ofSeconds(1);

  /** Generous, because registries check passwords slowly and no deploy waits for a login. */
  private static final Duration LOGIN_TIMEOUT = Duration.ofSeconds(12);

  private final ImageApiClient api;
  private final LocalImageFinder local;
  private final DockerHubDigestCheck hub;
  private final Duration requestTimeout;

  DigestResolver(
      ImageApiClient api,
      LocalImageFinder local,
      DockerHubDigestCheck hub,
      Duration requestTimeout) {
    this.api = api;
    this.local = local;
    this.hub = hub;
    this.requestTimeout = requestTimeout;
  }

  Future<ResolveReply> resolve(ResolveRequest request) {
    String text = request.getImage();
    ImageRequest pinned = ImageRequest.of(text, request.getPinned());
    Future<String> platform = local.platform();
    Future<Optional<LocalImage>> foundByName = local.find(ImageRequest.of(text, NO_PIN));
    Future<PinnedImage> resolved =
        queryRegistry(request)
            .compose(image -> platform.compose(node -> checkPlatform(text, image, node)))
            .compose(image -> withLocalId(text, image, foundByName));
    Future<Optional<LocalImage>> localImage =
        pinned.pinned() ? local.find(pinned) : Future.succeededFuture(Optional.empty());
    return Future.join(resolved, foundByName, localImage)
        .transform(
            all -> {
              ResolveReply.Builder reply = ResolveReply.newBuilder().setId(request.getId());
              if (resolved.succeeded()) reply.setResolved(resolved.result());
              else
                reply.setProblem(
                    errorToReport(PullException.of(resolved.cause()), foundByName)
                        .toProblem(Instant.now()));
              if (foundByName.succeeded())
                foundByName.result().ifPresent(image -> reply.setLocal(image.image()));
              return Future.succeededFuture(
                  reply
                      .setHoldsPinned(localImage.succeeded() && localImage.result().isPresent())
                      .build());
            });
  }

  /** Tests the request's credential with a login through the engine, which stores nothing. */
  Future<ResolveReply> tryLogin(ResolveRequest request) {
    Request login =
        Request.builder()
            .method(Request.Method.POST)
            .path("/auth")
            .putHeader("Content-Type", "application/json")
            .bodyBytes(ImageApiClient.authJson(request.getCredential()))
            .build();
    ResolveReply.Builder reply = ResolveReply.newBuilder().setId(request.getId());
    return send(login, request.getCredential().getRegistry(), LOGIN_TIMEOUT)
        .map(accepted -> reply.build())
        .otherwise(
            failure ->
                reply.setProblem(PullException.of(failure).toProblem(Instant.now())).build());
  }

  /**
   * Chooses the error to report. The local lookup's error replaces the registry's if the engine is
   * down, or if the registry denied the image and the node has a build for the wrong platform.
   */
  private static PullException errorToReport(PullException registry, AsyncResult<?> localLookup) {
    if (localLookup.succeeded()) return registry;
    PullException node = PullException.of(localLookup.cause());
    boolean wrongPlatform =
        node.kind() == Cause.CAUSE_IMAGE_WRONG_PLATFORM && PullBackoff.isDenial(registry.kind());
    return wrongPlatform || node.kind() == Cause.CAUSE_ENGINE_UNAVAILABLE ? node : registry;
  }

  private Future<PinnedImage> queryRegistry(ResolveRequest request) {
    ImageName name;
    try {
      name = ImageRequest.of(request.getImage(), NO_PIN).name();
    } catch (PullException invalid) {
      return Future.failedFuture(invalid);
    }
    String path = "/distribution/" + ImageApiClient.escape(name.toString()) + "/json";
    Request lookUp = ImageApiClient.request(Request.Method.GET, path, request.getCredential());
    PinnedImage pinned = request.getPinned();
    return hub.confirms(name, pinned.getDigest(), request.getCredential())
        .compose(
            same ->
                same
                    ? Future.succeededFuture(pinned.toBuilder().clearImageId().build())
                    : send(lookUp, name.registry(), requestTimeout).map(DigestResolver::parsePin));
  }

  private Future<BufferedResponse> send(Request request, String registry, Duration timeout) {
    var timeoutError =
        new PullException(
            Cause.CAUSE_REGISTRY_UNREACHABLE,
            registry + " did not answer within " + ProtoTimes.describe(timeout));
    return api.send(request, timeout, timeoutError)
        .compose(
            response ->
                response.status() == ImageApiClient.OK
                    ? Future.succeededFuture(response)
                    : Future.failedFuture(
                        PullErrorClassifier.toException(response.status(), response.message())));
  }

  private static PinnedImage parsePin(BufferedResponse response) {
    JsonObject found = response.json();
    List<String> platforms =
        Objects.requireNonNullElseGet(found.getJsonArray("Platforms"), JsonArray::new).stream()
            .map(JsonObject.class::cast)
            .map(
                platform ->
                    ImagePlatforms.of(platform.getString("os"), platform.getString("architecture")))
            .filter(platform -> !platform.isEmpty())
            .distinct()
            .toList();
    String digest = found.getJsonObject("Descriptor").getString("digest");
    return PinnedImage.newBuilder().setDigest(digest).addAllPlatforms(platforms).build();
  }

  private static Future<PinnedImage> checkPlatform(String text, PinnedImage image, String node) {
    return ImagePlatforms.mismatchError(text, image.getPlatformsList(), node)
        .map(Future::<PinnedImage>failedFuture)
        .orElseGet(() -> Future.succeededFuture(image));
  }

  private Future<PinnedImage> withLocalId(
      String text, PinnedImage image, Future<Optional<LocalImage>> foundByName) {
    boolean same =
        foundByName.succeeded()
            && foundByName
                .result()
                .filter(localImage -> localImage.image().getDigest().equals(image.getDigest()))
                .isPresent();
    return (same ? foundByName : local.find(ImageRequest.of(text, image)))
        .timeout(LOCAL_LOOKUP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .otherwise(Optional.empty())
        .map(
            found ->
                found
                    .map(localImage -> localImage.image().getImageId())
                    // In the containerd store the id only repeats the digest.
                    .filter(id -> !id.equals(image.getDigest()))
                    .map(id -> image.toBuilder().setImageId(id).build())
                    .orElse(image));
  }
}
