package dev.muster.agent.images;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import dev.muster.agent.images.ImageApiClient.BufferedResponse;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Looks up an image among those that the node's engine already holds. */
final class LocalImageFinder {
  private static final int NOT_FOUND = 404;

  private final ImageApiClient api;
  private final PulledImageList pulled;
  private final Duration timeout;
  private @Nullable String platform;

  LocalImageFinder(ImageApiClient api, PulledImageList pulled, Duration timeout) {
    this.api = api;
    this.pulled = pulled;
    this.timeout = timeout;
  }

  /**
   * An image on the node.
   *
   * @param reference what to create a container from
   * @param image has a digest only if the image is known to come from its name's registry
   * @param listedDigest the digest that the engine lists for that registry; it may be a local
   *     build's
   */
  record LocalImage(String reference, PinnedImage image, String listedDigest) {
    /** This image with the listed digest accepted as real, because it was just downloaded. */
    LocalImage fromRegistry() {
      if (listedDigest.isEmpty()) return this;
      return new LocalImage(
          reference,
          image.toBuilder().setDigest(listedDigest).clearPlatforms().build(),
          listedDigest);
    }
  }

  /**
   * Looks up a pinned image by digest and then by id, and any other by name. Fails if the engine
   * does not answer, or if the node's image is the wrong build or for the wrong platform.
   */
  Future<Optional<LocalImage>> find(ImageRequest imageRequest) {
    ImageName name;
    String localName;
    try {
      name = imageRequest.name();
      localName = imageRequest.localName();
    } catch (PullException invalid) {
      return Future.failedFuture(invalid);
    }
    if (!imageRequest.pinned()) {
      return inspect(localName, name)
          .map(
              found ->
                  found.map(
                      localImage ->
                          new LocalImage(
                              imageRequest.text(), localImage.image(), localImage.listedDigest())));
    }
    if (imageRequest.digest().isEmpty()) {
      // What the containerd store calls an id is a digest on a node without that store.
      return inspect(imageRequest.imageId(), name)
          .compose(
              found ->
                  found.isPresent()
                      ? Future.succeededFuture(found)
                      : inspect(name.withDigest(imageRequest.imageId()).toString(), name))
          .compose(
              found ->
                  found.isPresent()
                      ? Future.succeededFuture(found)
                      : requireAbsent(imageRequest, localName));
    }
    // The containerd store knows an image by its digest even when its name has gone.
    String id = imageRequest.imageId().isEmpty() ? imageRequest.digest() : imageRequest.imageId();
    return inspect(localName, name)
        .compose(found -> found.isPresent() ? Future.succeededFuture(found) : inspect(id, name));
  }

  /** The engine's own platform. */
  Future<String> platform() {
    if (platform != null) return Future.succeededFuture(platform);
    return get("/version")
        .map(
            found ->
                found
                    .map(
                        version ->
                            ImagePlatforms.of(version.getString("Os"), version.getString("Arch")))
                    .orElse(""))
        .onSuccess(known -> platform = known);
  }

  /**
   * Fails if the name now means another image. A pull by name would take the name from the user's
   * newer build, and would still not bring the pinned one.
   */
  private Future<Optional<LocalImage>> requireAbsent(ImageRequest imageRequest, String localName) {
    return get("/images/" + ImageApiClient.escape(localName) + "/json")
        .compose(
            other -> {
              if (other.isEmpty()) return Future.succeededFuture(Optional.empty());
              String message =
                  "the node lacks the image that was deployed as %s (%s); that name now means %s. Deploy again to run it"
                      .formatted(
                          imageRequest.text(), imageRequest.imageId(), other.get().getString("Id"));
              return Future.failedFuture(new PullException(Cause.CAUSE_IMAGE_NOT_FOUND, message));
            });
  }

  private Future<Optional<LocalImage>> inspect(String reference, ImageName name) {
    return get("/images/" + ImageApiClient.escape(reference) + "/json")
        .compose(
            found ->
                found.isEmpty()
                    ? Future.succeededFuture(Optional.empty())
                    : platform()
                        .compose(
                            nodePlatform -> describe(reference, name, found.get(), nodePlatform)));
  }

  private Future<Optional<LocalImage>> describe(
      String reference, ImageName name, JsonObject image, String nodePlatform) {
    String built = ImagePlatforms.of(image.getString("Os"), image.getString("Architecture"));
    List<String> platforms = built.isEmpty() ? List.of() : List.of(built);
    Optional<PullException> mismatch =
        ImagePlatforms.mismatchError(name.toString(), platforms, nodePlatform);
    if (mismatch.isPresent()) return Future.failedFuture(mismatch.get());
    String id = image.getString("Id");
    String listed = name.digest().isEmpty() ? digestIn(name, image) : name.digest();
    // The containerd store lists every image's id as its digest, even for a local build.
    boolean maybeLocalBuild =
        name.digest().isEmpty() && listed.equals(id) && !pulled.cameFrom(id, name);
    String digest = maybeLocalBuild ? "" : listed;
    PinnedImage.Builder pin = PinnedImage.newBuilder().setImageId(id).setDigest(digest);
    // A digest may stand for more platforms than the one that this node pulled.
    if (digest.isEmpty()) pin.addAllPlatforms(platforms);
    return Future.succeededFuture(Optional.of(new LocalImage(reference, pin.build(), listed)));
  }

  private static String digestIn(ImageName name, JsonObject image) {
    for (Object entry :
        Objects.requireNonNullElseGet(image.getJsonArray("RepoDigests"), JsonArray::new)) {
      try {
        ImageName known = ImageName.parse(entry.toString());
        if (known.path().equals(name.path())) return known.digest();
      } catch (IllegalArgumentException nameless) {
        // Some engines list "<none>@<none>".
      }
    }
    return "";
  }

  private Future<Optional<JsonObject>> get(String path) {
    Request request =
        ImageApiClient.request(Request.Method.GET, path, RegistryCredential.getDefaultInstance());
    return api.send(
            request,
            timeout,
            unavailable("the engine did not answer within " + ProtoTimes.describe(timeout)))
        .compose(LocalImageFinder::read);
  }

  private static Future<Optional<JsonObject>> read(BufferedResponse response) {
    return switch (response.status()) {
      case ImageApiClient.OK -> Future.succeededFuture(Optional.of(response.json()));
      case NOT_FOUND -> Future.succeededFuture(Optional.empty());
      default ->
          Future.failedFuture(
              PullErrorClassifier.toException(response.status(), response.message()));
    };
  }

  private static PullException unavailable(String message) {
    return new PullException(Cause.CAUSE_ENGINE_UNAVAILABLE, message);
  }
}
