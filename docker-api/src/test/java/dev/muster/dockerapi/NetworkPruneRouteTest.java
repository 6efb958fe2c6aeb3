package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.rules.MusterLabels;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.SocketAddress;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Prunes a fake engine, whose networks are all unused except "busy". */
class NetworkPruneRouteTest {
  private static final String OLD = "2020-01-01T01:00:00.123456789+01:00";
  private static final Instant UNTIL = Instant.parse("2021-01-01T00:00:00Z");

  private final Vertx vertx = Vertx.vertx();
  private final List<String> changes = new CopyOnWriteArrayList<>();
  private EngineProxy engine;

  @BeforeEach
  void start(@TempDir Path folder) {
    String socket = folder.resolve("s").toString();
    vertx
        .createHttpServer()
        .requestHandler(this::serve)
        .listen(SocketAddress.domainSocketAddress(socket))
        .await();
    engine = new EngineProxy(vertx, "unix://" + socket);
  }

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void theEngineIsToldToSpareTheBridges() {
    prune("{}");

    assertThat(changes)
        .containsExactly("POST /networks/prune {\"label!\":[\"" + MusterLabels.CLUSTER + "\"]}");
  }

  @Test
  void aClientsOwnExclusionSparesTheBridgesToo() {
    JsonObject result = prune("{\"label!\":[\"keep\"]}");

    assertThat(changes)
        .containsExactlyInAnyOrder("DELETE /networks/unused-id ", "DELETE /networks/busy-id ");
    assertThat(result.getJsonArray("NetworksDeleted")).containsExactly("unused");
  }

  private JsonObject prune(String json) {
    ListFilters filters = ListFilters.parse(json, "label!");
    Future<String> pruned =
        Future.future(
            result ->
                vertx.runOnContext(
                    now ->
                        NetworkPruneRoute.pruneEngine(engine, filters, UNTIL).onComplete(result)));
    return new JsonObject(pruned.await());
  }

  private void serve(HttpServerRequest request) {
    if (request.method().equals(HttpMethod.GET)) {
      request
          .response()
          .end(
              JsonArray.of(
                      network("unused", "other"),
                      network("busy", "other"),
                      network("kept", "keep"),
                      network("shop_default", MusterLabels.CLUSTER),
                      network("bridge", "other"),
                      network("new", "other").put("Created", "2022-01-01T00:00:00Z"),
                      network("config", "other").put("ConfigOnly", true),
                      network("swarm", "other").put("Scope", "swarm"))
                  .encode());
      return;
    }
    changes.add(request.method() + " " + request.path() + " " + request.getParam("filters", ""));
    if (request.method().equals(HttpMethod.POST)) request.response().end("{}");
    else request.response().setStatusCode(request.path().contains("busy") ? 403 : 204).end();
  }

  private static JsonObject network(String name, String label) {
    return JsonObject.of(
        "Name", name, "Id", name + "-id", "Created", OLD, "Labels", JsonObject.of(label, "x"));
  }
}
