package dev.muster.agent.images;

import static java.util.stream.Collectors.toSet;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import dev.muster.agent.images.ImageApiClient.BufferedResponse;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.Stream;

/** Lists, tags and removes the engine's images, whoever pulled them, and measures their disk. */
final class EngineImageStore {
  private static final Duration TIMEOUT = Duration.ofMinutes(1);
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;
  private static final int CREATED = 201;
  private static final int EMPTY_ARCHIVE_BYTES = 1024;

  /** An image that the engine lists. Its names are its tags, followed by its digests. */
  record ListedImage(String id, List<String> names) {}

  private final Context context;
  private final ImageApiClient api;
  private final boolean local;
  private final ImageDiskUsage disk = new ImageDiskUsage();

  EngineImageStore(Context context, ImageApiClient api, String engineHost) {
    this.context = context;
    this.api = api;
    this.local = engineHost.matches("unix:.*|tcp://(127\\.|localhost:).*");
  }

  Future<List<ListedImage>> listImages() {
    return list("/images/json?all=1").map(all -> all.map(EngineImageStore::parseImage).toList());
  }

  /** The image ids of all containers, including stopped containers and those outside Muster. */
  Future<Set<String>> imagesInUse() {
    return list("/containers/json?all=1")
        .map(all -> all.map(it -> it.getString("ImageID")).collect(toSet()));
  }

  /** The used fraction of the image disk, as df counts it. Empty if it cannot be measured. */
  Future<OptionalDouble> diskUsage() {
    if (!local) return Future.succeededFuture(OptionalDouble.empty());
    return info()
        .compose(info -> context.executeBlocking(() -> disk.usedFraction(info), false))
        .otherwise(OptionalDouble.empty());
  }

  Future<JsonObject> info() {
    return get("/info").map(BufferedResponse::json);
  }

  /** Does nothing if the image has gone meanwhile. */
  Future<Void> tag(String id, String name) {
    return send(Request.Method.POST, "/images/" + id + "/tag?" + repoAndTag(name))
        .compose(response -> expect(response, CREATED, NOT_FOUND))
        .mapEmpty();
  }

  /** Removes a tag. The engine also removes the image if that was its last name. */
  Future<Void> untag(String name) {
    return send(Request.Method.DELETE, deletePath(name))
        .compose(response -> expect(response, ImageApiClient.OK, NOT_FOUND))
        .mapEmpty();
  }

  /**
   * Removes an image's only tag but keeps the image, which may be a user's. The engine has no call
   * for that, so the tag is moved to an empty image, which is then removed.
   */
  Future<Void> untagLast(String name) {
    return send(Request.builder()
            .method(Request.Method.POST)
            .path("/images/create?fromSrc=-&" + repoAndTag(name))
            .putHeader("Content-Type", "application/x-tar")
            .bodyBytes(new byte[EMPTY_ARCHIVE_BYTES])
            .build())
        .compose(response -> expect(response, ImageApiClient.OK))
        .compose(
            response ->
                response.body().contains("\"errorDetail\"")
                    ? Future.failedFuture(response.body().strip())
                    : untag(name));
  }

  /**
   * Removes an image, or gives false if the engine refuses. Never forces, so the engine also
   * protects images that containers use.
   */
  Future<Boolean> remove(ListedImage image) {
    return delete(image.id())
        .compose(
            status -> {
              if (status != CONFLICT) return Future.succeededFuture(status == ImageApiClient.OK);
              // Without force, an image with several names must be removed name by name.
              Future<Boolean> gone = Future.succeededFuture(true);
              for (String name :
                  Stream.concat(image.names().stream(), Stream.of(image.id())).toList())
                gone =
                    gone.compose(
                        soFar ->
                            soFar
                                ? delete(name).map(it -> it == ImageApiClient.OK || it == NOT_FOUND)
                                : Future.succeededFuture(false));
              return gone;
            });
  }

  private static ListedImage parseImage(JsonObject image) {
    return new ListedImage(
        image.getString("Id"),
        Stream.of("RepoTags", "RepoDigests")
            .flatMap(field -> Stream.ofNullable(image.getJsonArray(field)))
            .flatMap(JsonArray::stream)
            .map(String::valueOf)
            .filter(name -> !name.startsWith("<none>"))
            .toList());
  }

  private Future<Integer> delete(String name) {
    return send(Request.Method.DELETE, deletePath(name)).map(BufferedResponse::status);
  }

  private static String deletePath(String name) {
    return "/images/" + ImageApiClient.escape(name) + "?noprune=1";
  }

  private static String repoAndTag(String name) {
    int colon = name.lastIndexOf(':');
    return "repo="
        + ImageApiClient.escape(name.substring(0, colon))
        + "&tag="
        + name.substring(colon + 1);
  }

  private Future<Stream<JsonObject>> list(String path) {
    return get(path)
        .map(response -> new JsonArray(response.body()).stream().map(JsonObject.class::cast));
  }

  private Future<BufferedResponse> get(String path) {
    return send(Request.Method.GET, path).compose(response -> expect(response, ImageApiClient.OK));
  }

  private static Future<BufferedResponse> expect(BufferedResponse response, Integer... statuses) {
    return List.of(statuses).contains(response.status())
        ? Future.succeededFuture(response)
        : Future.failedFuture(response.message());
  }

  private Future<BufferedResponse> send(Request.Method method, String path) {
    return send(ImageApiClient.request(method, path, RegistryCredential.getDefaultInstance()));
  }

  private Future<BufferedResponse> send(Request request) {
    return api.send(
        request,
        TIMEOUT,
        new PullException(
            Cause.CAUSE_ENGINE_UNAVAILABLE,
            "the engine did not answer within " + ProtoTimes.describe(TIMEOUT)));
  }
}
