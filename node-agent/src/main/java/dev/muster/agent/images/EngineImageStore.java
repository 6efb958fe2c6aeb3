package dev.muster.agent.images;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static dev.muster.agent.engine.EngineException.hasStatus;
import static dev.muster.agent.engine.EngineException.tolerate;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.net.HttpURLConnection.HTTP_CONFLICT;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.util.stream.Collectors.toSet;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.agent.engine.EngineException;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Lists, tags and removes the engine's images, whoever pulled them, and measures their disk. */
final class EngineImageStore {
  private static final int EMPTY_ARCHIVE_BYTES = 1024;

  /** An image that the engine lists. Its names are its tags, followed by its digests. */
  record ListedImage(String id, List<String> names) {}

  private final Context context;
  private final BlockingCallExecutor executor;
  private final boolean local;
  private final ImageDiskUsage disk = new ImageDiskUsage();

  EngineImageStore(Context context, BlockingCallExecutor executor, boolean local) {
    this.context = context;
    this.executor = executor;
    this.local = local;
  }

  Future<List<ListedImage>> listImages() {
    return call(docker -> docker.list("/images/json?all=1").map(EngineImageStore::parse).toList());
  }

  /** The image ids of all containers, including stopped containers and those outside Muster. */
  Future<Set<String>> imagesInUse() {
    return call(docker -> docker.list("/containers/json?all=1"))
        .map(all -> all.map(it -> it.getString("ImageID")).collect(toSet()));
  }

  /** Whether the engine runs on the agent's host. */
  boolean isLocal() {
    return local;
  }

  /** The used fraction of the image disk, as df counts it. Empty if it cannot be measured. */
  Future<OptionalDouble> diskUsage() {
    if (!local) return succeededFuture(OptionalDouble.empty());
    return info()
        .compose(info -> context.executeBlocking(() -> disk.usedFraction(info), false))
        .otherwise(OptionalDouble.empty());
  }

  Future<JsonObject> info() {
    return call(docker -> docker.get("/info"));
  }

  /** Does nothing if the image has gone meanwhile. */
  Future<Void> tag(String id, String name) {
    return sendUnlessGone(
        EngineConnection.request(Method.POST, "/images/" + id + "/tag?" + repoAndTag(name)));
  }

  /** Removes a tag. The engine also removes the image if that was its last name. */
  Future<Void> untag(String name) {
    return sendUnlessGone(deleteRequest(name));
  }

  /**
   * Removes an image's only tag but keeps the image, which may be a user's. The engine has no call
   * for that, so the tag is moved to an empty image, which is then removed.
   */
  Future<Void> untagLast(String name) {
    Request.Builder importEmpty =
        EngineConnection.request(Method.POST, "/images/create?fromSrc=-&" + repoAndTag(name))
            .putHeader("Content-Type", "application/x-tar")
            .bodyBytes(new byte[EMPTY_ARCHIVE_BYTES]);
    return call(docker -> docker.send(importEmpty))
        .compose(
            body -> body.contains("\"errorDetail\"") ? failedFuture(body.strip()) : untag(name));
  }

  /**
   * Removes an image, or gives false if the engine refuses. Never forces, so the engine also
   * protects images that containers use.
   */
  Future<Boolean> remove(ListedImage image) {
    return call(docker -> docker.send(deleteRequest(image.id())))
        .<Void>mapEmpty()
        .recover(
            error -> hasStatus(error, HTTP_CONFLICT) ? removeByNames(image) : failedFuture(error))
        .map(true)
        .recover(error -> isErrorResponse(error) ? succeededFuture(false) : failedFuture(error));
  }

  private static boolean isErrorResponse(Throwable failure) {
    return failure instanceof EngineException error && error.status() != 0;
  }

  /** Without force, an image with several names must be removed name by name. */
  private Future<Void> removeByNames(ListedImage image) {
    Future<Void> untagged = succeededFuture();
    for (String name : image.names()) untagged = untagged.compose(done -> untag(name));
    return untagged.compose(done -> untag(image.id()));
  }

  private static ListedImage parse(JsonObject image) {
    Stream<String> names =
        Stream.concat(stringsAt(image, "RepoTags"), stringsAt(image, "RepoDigests"));
    return new ListedImage(
        image.getString("Id"), names.filter(name -> !name.startsWith("<none>")).toList());
  }

  private static Request.Builder deleteRequest(String name) {
    return EngineConnection.request(Method.DELETE, "/images/" + escape(name) + "?noprune=1");
  }

  private static String repoAndTag(String name) {
    int colon = name.lastIndexOf(':');
    return "repo=" + escape(name.substring(0, colon)) + "&tag=" + name.substring(colon + 1);
  }

  private Future<Void> sendUnlessGone(Request.Builder request) {
    return tolerate(call(docker -> docker.send(request)), HTTP_NOT_FOUND);
  }

  private <T> Future<T> call(Function<EngineConnection, T> request) {
    return executor.call(BlockingCallExecutor.IMAGE_STORE_DEADLINE, request);
  }
}
