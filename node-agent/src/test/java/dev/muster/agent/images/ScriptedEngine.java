package dev.muster.agent.images;

import io.vertx.core.Vertx;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * A fake of the engine's image API on loopback. The test scripts its responses to pulls and
 * registry queries.
 */
final class ScriptedEngine {
  final Map<String, JsonObject> images = new ConcurrentHashMap<>();
  final List<String> pulls = new CopyOnWriteArrayList<>();
  final List<String> logins = new CopyOnWriteArrayList<>();
  final AtomicInteger hangUps = new AtomicInteger();
  volatile BiConsumer<String, HttpServerResponse> onPull = this::deliver;
  volatile Consumer<HttpServerResponse> onDistribution =
      response -> refuse(response, 404, "manifest unknown");
  volatile Consumer<HttpServerResponse> onLogin = response -> response.end("{}");
  volatile BiConsumer<byte[], HttpServerResponse> onLoad = (archive, response) -> response.end();
  volatile JsonObject info = JsonObject.of();
  volatile boolean down;

  private final HttpServer server;

  ScriptedEngine(Vertx vertx) {
    server = vertx.createHttpServer().requestHandler(this::answer).listen(0, "127.0.0.1").await();
  }

  String host() {
    return "tcp://127.0.0.1:" + server.actualPort();
  }

  void hold(String reference, String id, String architecture, String... repoDigests) {
    var image =
        JsonObject.of(
            "Id",
            id,
            "Os",
            "linux",
            "Architecture",
            architecture,
            "RepoDigests",
            List.of(repoDigests));
    images.put(reference, image);
    images.put(id, image);
  }

  void deliver(String reference, HttpServerResponse response) {
    hold(reference, "sha256:pulled", "amd64");
    response.end("{\"status\":\"Downloaded newer image\"}\r\n");
  }

  static void refuse(HttpServerResponse response, int status, String message) {
    response.setStatusCode(status).end(JsonObject.of("message", message).encode());
  }

  static void download(HttpServerResponse response, long done, long total) {
    JsonObject detail = JsonObject.of("current", done, "total", total);
    response
        .setChunked(true)
        .write(
            JsonObject.of("id", "layer", "status", "Downloading", "progressDetail", detail)
                + "\r\n");
  }

  private void answer(HttpServerRequest request) {
    HttpServerResponse response = request.response();
    String path = request.path().replaceFirst("^/v1\\.41", "");
    String login = request.getHeader("X-Registry-Auth");
    if (login != null)
      logins.add(new String(Base64.getUrlDecoder().decode(login), StandardCharsets.UTF_8));
    if (down) {
      request.connection().close();
    } else if (path.equals("/_ping")) {
      response.putHeader("Api-Version", "1.41").end("OK");
    } else if (path.equals("/version")) {
      response.end(JsonObject.of("Os", "linux", "Arch", "amd64").encode());
    } else if (path.equals("/info")) {
      response.end(info.encode());
    } else if (path.equals("/auth")) {
      request
          .body()
          .onSuccess(
              body -> {
                logins.add(body.toString());
                onLogin.accept(response);
              });
    } else if (path.equals("/images/json")) {
      response.end(new JsonArray(images.values().stream().distinct().toList()).encode());
    } else if (path.equals("/images/load")) {
      request.body().onSuccess(archive -> onLoad.accept(archive.getBytes(), response));
    } else if (path.equals("/containers/json")) {
      response.end("[]");
    } else if (request.method().equals(HttpMethod.DELETE)) {
      images.values().removeIf(image -> path.equals("/images/" + image.getString("Id")));
      response.end("[]");
    } else if (path.startsWith("/distribution/")) {
      onDistribution.accept(response);
    } else if (path.equals("/images/create")) {
      String version = request.getParam("tag");
      String reference =
          request.getParam("fromImage") + (version.contains(":") ? "@" : ":") + version;
      pulls.add(reference);
      response.closeHandler(v -> hangUps.addAndGet(response.ended() ? 0 : 1));
      onPull.accept(reference, response);
    } else {
      JsonObject image = images.get(path.replaceAll("^/images/|/json$", ""));
      if (image == null) refuse(response, 404, "No such image");
      else response.end(image.encode());
    }
  }
}
