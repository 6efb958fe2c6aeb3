package dev.muster.agent.images;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import dev.muster.agent.images.ImageApiClient.Answer;
import dev.muster.agent.images.LocalImageFinder.Held;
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
 * Resolves an image's name to a pin for a deploy. The lookup goes through the engine, so it uses the same mirrors and certificates as a pull.
 */
final class DigestResolver {
  private static final PinnedImage NO_PIN = PinnedImage.getDefaultInstance();

  /**
   * Limits the local lookup that follows the registry's answer. The reply can do without it.
   */
  private static final Duration LAST_LOOK = Duration.ofSeconds(1);

  /**
   * Generous, because registries check passwords slowly and no deploy waits for a login.
   */
  private static final Duration LOGIN_LIMIT = Duration.ofSeconds(12);

  private final ImageApiClient calls;
  private final LocalImageFinder local;
  private final DockerHubDigestCheck hub;
  private final Duration limit;

  DigestResolver(
      ImageApiClient calls, LocalImageFinder local, DockerHubDigestCheck hub, Duration limit) {
    this.calls = calls;
    this.local = local;
    this.hub = hub;
    this.limit = limit;
  }

  Future<ResolveReply> resolve(ResolveRequest request) {
    String text = request.getImage();
    ImageRequest pinned = ImageRequest.of(text, request.getPinned());
    Future<String> platform = local.platform();
    Future<Optional<Held>> named = local.find(ImageRequest.of(text, NO_PIN));
    Future<PinnedImage> resolved =
        askRegistry(request)
            .compose(image -> platform.compose(node -> checked(text, image, node)))
            .compose(image -> withLocalId(text, image, named));
    Future<Optional<Held>> held =
        pinned.pinned() ? local.find(pinned) : Future.succeededFuture(Optional.empty());
    return Future.join(resolved, named, held)
        .transform(
            all -> {
              ResolveReply.Builder reply = ResolveReply.newBuilder().setId(request.getId());
              if (resolved.succeeded()) reply.setResolved(resolved.result());
              else
                reply.setProblem(
                    blame(PullException.of(resolved.cause()), named).problem(Instant.now()));
              if (named.succeeded())
                named.result().ifPresent(image -> reply.setLocal(image.image()));
              return Future.succeededFuture(
                  reply.setHoldsPinned(held.succeeded() && held.result().isPresent()).build());
            });
  }

  /**
   * Tests the request's credential with a login through the engine, which stores nothing.
   */
  Future<ResolveReply> tryLogin(ResolveRequest request) {
    Request login =
        Request.builder()
            .method(Request.Method.POST)
            .path("/auth")
            .putHeader("Content-Type", "application/json")
            .bodyBytes(ImageApiClient.login(request.getCredential()))
            .build();
    ResolveReply.Builder reply = ResolveReply.newBuilder().setId(request.getId());
    return ask(login, request.getCredential().getRegistry(), LOGIN_LIMIT)
        .map(accepted -> reply.build())
        .otherwise(
            failure -> reply.setProblem(PullException.of(failure).problem(Instant.now())).build());
  }

  /**
   * Chooses the error to report. The local lookup's error replaces the registry's if the engine is down, or if the registry denied the image and the node has a build for the wrong platform.
   */
  private static PullException blame(PullException registry, AsyncResult<?> look) {
    if (look.succeeded()) return registry;
    PullException node = PullException.of(look.cause());
    boolean unfit =
        node.kind() == Cause.CAUSE_IMAGE_WRONG_PLATFORM && PullBackoff.denial(registry.kind());
    return unfit || node.kind() == Cause.CAUSE_ENGINE_UNAVAILABLE ? node : registry;
  }

  private Future<PinnedImage> askRegistry(ResolveRequest request) {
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
                    : ask(lookUp, name.registry(), limit).map(DigestResolver::read));
  }

  private Future<Answer> ask(Request request, String registry, Duration patience) {
    var silence =
        new PullException(
            Cause.CAUSE_REGISTRY_UNREACHABLE,
            registry + " did not answer within " + ProtoTimes.describe(patience));
    return calls
        .ask(request, patience, silence)
        .compose(
            answer ->
                answer.status() == ImageApiClient.OK
                    ? Future.succeededFuture(answer)
                    : Future.failedFuture(
                        PullErrorClassifier.failure(answer.status(), answer.message())));
  }

  private static PinnedImage read(Answer answer) {
    JsonObject found = answer.json();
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

  private static Future<PinnedImage> checked(String text, PinnedImage image, String node) {
    return ImagePlatforms.mismatch(text, image.getPlatformsList(), node)
        .map(Future::<PinnedImage>failedFuture)
        .orElseGet(() -> Future.succeededFuture(image));
  }

  private Future<PinnedImage> withLocalId(
      String text, PinnedImage image, Future<Optional<Held>> named) {
    boolean same =
        named.succeeded()
            && named
                .result()
                .filter(held -> held.image().getDigest().equals(image.getDigest()))
                .isPresent();
    return (same ? named : local.find(ImageRequest.of(text, image)))
        .timeout(LAST_LOOK.toMillis(), TimeUnit.MILLISECONDS)
        .otherwise(Optional.empty())
        .map(
            found ->
                found
                    .map(held -> held.image().getImageId())
                    // In the containerd store the id only repeats the digest.
                    .filter(id -> !id.equals(image.getDigest()))
                    .map(id -> image.toBuilder().setImageId(id).build())
                    .orElse(image));
  }
}
