package dev.muster.agent.images;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineJson;
import dev.muster.api.v1.PinnedImage;
import dev.muster.rules.ImageName;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks up an image among those that the node's engine already holds. */
final class LocalImageFinder {

  private final BlockingCallExecutor executor;
  private final PulledImageList pulled;
  private final Duration timeout;
  private @Nullable String platform;

  LocalImageFinder(BlockingCallExecutor executor, PulledImageList pulled, Duration timeout) {
    this.executor = executor;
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
   * @param content equal for two builds of which the engine makes the same containers
   */
  record LocalImage(String reference, PinnedImage image, String listedDigest, JsonObject content) {
    LocalImage withReference(String other) {
      return new LocalImage(other, image, listedDigest, content);
    }

    /** This image with the listed digest accepted as real, because it was just downloaded. */
    LocalImage fromRegistry() {
      if (listedDigest.isEmpty()) return this;
      return new LocalImage(
          reference,
          image.toBuilder().setDigest(listedDigest).clearPlatforms().build(),
          listedDigest,
          content);
    }
  }

  /**
   * Looks up a pinned image by digest and then by id, and any other by name. Fails if the engine
   * does not answer, or if the node's image is the wrong build or for the wrong platform.
   */
  Future<Optional<LocalImage>> find(ImageRequest request) {
    ImageName name;
    try {
      name = request.name();
    } catch (PullException invalid) {
      return failedFuture(invalid);
    }
    if (request.isShipped()) return inspect(name.toString(), name, request.shipped());
    String id = request.imageId();
    if (!request.pinned())
      return inspect(request.localName(), name)
          .map(found -> found.map(it -> it.withReference(request.text())));
    if (request.digest().isEmpty()) {
      // What the containerd store calls an id is a digest on a node without that store.
      return inspect(id, name)
          .compose(orElse(() -> inspect(name.withDigest(id).toString(), name)))
          .compose(orElse(() -> requireAbsent(request)));
    }
    // The containerd store knows an image by its digest even when its name has gone.
    Future<Optional<LocalImage>> found =
        inspect(request.localName(), name)
            .compose(orElse(() -> inspect(id.isEmpty() ? request.digest() : id, name)));
    for (String earlier : request.earlierDigests()) {
      ImageName older = name.withDigest(earlier);
      found =
          found
              .compose(orElse(() -> inspect(older.toString(), older)))
              .compose(orElse(() -> inspect(earlier, older)));
    }
    return found;
  }

  /** The engine's own platform. */
  Future<String> platform() {
    if (platform != null) return succeededFuture(platform);
    return get("/version")
        .map(found -> found.orElseGet(JsonObject::new))
        .map(version -> ImagePlatforms.of(version.getString("Os"), version.getString("Arch")))
        .onSuccess(known -> platform = known);
  }

  private static <T> Function<Optional<T>, Future<Optional<T>>> orElse(
      Supplier<Future<Optional<T>>> next) {
    return found -> found.isPresent() ? succeededFuture(found) : next.get();
  }

  /**
   * Fails if the name now means another image. A pull by name would take the name from the user's
   * newer build, and would still not bring the pinned one.
   */
  private Future<Optional<LocalImage>> requireAbsent(ImageRequest request) {
    return get("/images/" + escape(request.localName()) + "/json")
        .map(
            other -> {
              if (other.isEmpty()) return Optional.empty();
              throw new PullException(
                  CAUSE_IMAGE_NOT_FOUND,
                  "the node lacks the image that was deployed as %s (%s); that name now means %s. Deploy again to run it"
                      .formatted(request.text(), request.imageId(), other.get().getString("Id")));
            });
  }

  private Future<Optional<LocalImage>> inspect(String reference, ImageName name) {
    return inspect(reference, name, "");
  }

  /**
   * A shipped image belongs to its stack, so it is found only with its key, and never by a name or
   * an id that a stack file could give.
   */
  private Future<Optional<LocalImage>> inspect(String reference, ImageName name, String key) {
    return get("/images/" + escape(reference) + "/json")
        .map(found -> found.filter(image -> shippedKey(image).equals(key)))
        .compose(
            found ->
                found.isEmpty()
                    ? succeededFuture(Optional.empty())
                    : platform().map(node -> found.map(it -> describe(reference, name, it, node))));
  }

  private LocalImage describe(String reference, ImageName name, JsonObject image, String node) {
    String built = ImagePlatforms.of(image.getString("Os"), image.getString("Architecture"));
    List<String> platforms = built.isEmpty() ? List.of() : List.of(built);
    ImagePlatforms.requireMatch(name.toString(), platforms, node);
    String id = image.getString("Id");
    String listed = name.digest().isEmpty() ? digestIn(name, image) : name.digest();
    // The containerd store lists every image's id as its digest, even for a local build.
    boolean maybeLocalBuild =
        name.digest().isEmpty() && listed.equals(id) && !pulled.cameFrom(id, name);
    String digest = maybeLocalBuild ? "" : listed;
    PinnedImage.Builder pin = PinnedImage.newBuilder().setImageId(id).setDigest(digest);
    // A digest may stand for more platforms than the one that this node pulled.
    if (digest.isEmpty()) pin.addAllPlatforms(platforms);
    return new LocalImage(reference, pin.build(), listed, content(image));
  }

  /** Leaves out the time, the history, and what the classic builder notes of its own containers. */
  private static JsonObject content(JsonObject image) {
    JsonObject content = EngineJson.objectAt(image, "Config").copy();
    Stream.of("Image", "Hostname").forEach(content::remove);
    Stream.of("Os", "Architecture", "Variant")
        .forEach(key -> content.put(key, image.getValue(key)));
    // An engine that lists no layers says nothing about the content.
    return content.put("RootFS", image.getValue("RootFS", image.getString("Id")));
  }

  private static String shippedKey(JsonObject image) {
    JsonObject labels = EngineJson.objectAt(EngineJson.objectAt(image, "Config"), "Labels");
    return labels.getString(ShippedImageArchive.LABEL, "");
  }

  private static String digestIn(ImageName name, JsonObject image) {
    for (String entry : stringsAt(image, "RepoDigests").toList()) {
      try {
        ImageName known = ImageName.parse(entry);
        if (known.path().equals(name.path())) return known.digest();
      } catch (IllegalArgumentException nameless) {
        // Some engines list "<none>@<none>".
      }
    }
    return "";
  }

  private Future<Optional<JsonObject>> get(String path) {
    return executor.call(timeout, docker -> docker.find(path));
  }
}
