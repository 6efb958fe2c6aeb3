package dev.muster.agent.images;

import static java.util.stream.Collectors.toSet;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import dev.muster.agent.images.ImageApiClient.Answer;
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

/**
 * Lists, tags and removes the engine's images, whoever pulled them, and measures their disk.
 */
final class EngineImageStore {
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;
  private static final int CREATED = 201;
  private static final int EMPTY_ARCHIVE_BYTES = 1024;

  /**
   * An image that the engine lists. Its names are its tags, followed by its digests.
   */
  record Listed(String id, List<String> names) {}

  private final Context context;
  private final ImageApiClient calls;
  private final boolean local;
  private final ImageDiskUsage disk = new ImageDiskUsage();

  EngineImageStore(Context context, ImageApiClient calls, String engineHost) {
    this.context = context;
    this.calls = calls;
    this.local = engineHost.matches("unix:.*|tcp://(127\\.|localhost:).*");
  }

  Future<List<Listed>> images() {
    return list("/images/json?all=1").map(all -> all.map(EngineImageStore::listed).toList());
  }

  /**
   * The image ids of all containers, including stopped containers and those outside Muster.
   */
  Future<Set<String>> inUse() {
    return list("/containers/json?all=1")
        .map(all -> all.map(it -> it.getString("ImageID")).collect(toSet()));
  }

  /**
   * The used fraction of the image disk, as df counts it. Empty if it cannot be measured.
   */
  Future<OptionalDouble> fullness() {
    if (!local) return Future.succeededFuture(OptionalDouble.empty());
    return info()
        .compose(info -> context.executeBlocking(() -> disk.fullness(info), false))
        .otherwise(OptionalDouble.empty());
  }

  Future<JsonObject> info() {
    return get("/info").map(Answer::json);
  }

  /** Does nothing if the image has gone meanwhile. */
  Future<Void> tag(String id, String name) {
    return ask(Request.Method.POST, "/images/" + id + "/tag?" + repoAndTag(name))
        .compose(answer -> expect(answer, CREATED, NOT_FOUND))
        .mapEmpty();
  }

  /**
   * Removes a tag. The engine also removes the image if that was its last name.
   */
  Future<Void> untag(String name) {
    return ask(Request.Method.DELETE, deletion(name))
        .compose(answer -> expect(answer, ImageApiClient.OK, NOT_FOUND))
        .mapEmpty();
  }

  /**
   * Removes an image's only tag but keeps the image, which may be a user's. The engine has no call for that, so the tag is moved to an empty image, which is then removed.
   */
  Future<Void> untagLast(String name) {
    return ask(Request.builder()
            .method(Request.Method.POST)
            .path("/images/create?fromSrc=-&" + repoAndTag(name))
            .putHeader("Content-Type", "application/x-tar")
            .bodyBytes(new byte[EMPTY_ARCHIVE_BYTES])
            .build())
        .compose(answer -> expect(answer, ImageApiClient.OK))
        .compose(
            answer ->
                answer.body().contains("\"errorDetail\"")
                    ? Future.failedFuture(answer.body().strip())
                    : untag(name));
  }

  /**
   * Removes an image, or gives false if the engine refuses. Never forces, so the engine also protects images that containers use.
   */
  Future<Boolean> remove(Listed image) {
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

  private static Listed listed(JsonObject image) {
    return new Listed(
        image.getString("Id"),
        Stream.of("RepoTags", "RepoDigests")
            .flatMap(field -> Stream.ofNullable(image.getJsonArray(field)))
            .flatMap(JsonArray::stream)
            .map(String::valueOf)
            .filter(name -> !name.startsWith("<none>"))
            .toList());
  }

  private Future<Integer> delete(String name) {
    return ask(Request.Method.DELETE, deletion(name)).map(Answer::status);
  }

  private static String deletion(String name) {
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
        .map(answer -> new JsonArray(answer.body()).stream().map(JsonObject.class::cast));
  }

  private Future<Answer> get(String path) {
    return ask(Request.Method.GET, path).compose(answer -> expect(answer, ImageApiClient.OK));
  }

  private static Future<Answer> expect(Answer answer, Integer... statuses) {
    return List.of(statuses).contains(answer.status())
        ? Future.succeededFuture(answer)
        : Future.failedFuture(answer.message());
  }

  private Future<Answer> ask(Request.Method method, String path) {
    return ask(ImageApiClient.request(method, path, RegistryCredential.getDefaultInstance()));
  }

  private Future<Answer> ask(Request request) {
    return calls.ask(
        request,
        PATIENCE,
        new PullException(
            Cause.CAUSE_ENGINE_UNAVAILABLE,
            "the engine did not answer within " + ProtoTimes.describe(PATIENCE)));
  }
}
