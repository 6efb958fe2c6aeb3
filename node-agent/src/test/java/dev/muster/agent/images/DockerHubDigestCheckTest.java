package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.rules.ImageName;
import io.vertx.core.Context;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A server on loopback stands in for Docker Hub, and under another path for a mirror. */
class DockerHubDigestCheckTest {
  private static final String HEAD = "HEAD /hub/v2/library/web/manifests/1 ";
  private static final String TOKEN = "GET /token?service=hub&scope=repository:library/web:pull ";

  private final Vertx vertx = Vertx.vertx();
  private final ScriptedEngine engine = new ScriptedEngine(vertx);
  private final EngineConnection connection = EngineConnection.to(engine.host());
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private volatile String server;

  @BeforeEach
  void start() {
    server =
        "http://127.0.0.1:"
            + vertx
                .createHttpServer()
                .requestHandler(this::answer)
                .listen(0, "127.0.0.1")
                .await()
                .actualPort();
    engine.info = JsonObject.of("RegistryConfig", JsonObject.of());
  }

  @AfterEach
  void stop() {
    connection.close();
    vertx.close().await();
  }

  @Test
  void anUnmovedTagIsConfirmedWithTheLoginAndWithoutFetchingItsManifest() {
    assertThat(confirms("web:1", ImagesFixture.DIGEST)).isTrue();
    assertThat(requests)
        .containsExactly(HEAD + "null", TOKEN + "Basic Y2k6czNjcmV0", HEAD + "Bearer granted");
  }

  @Test
  void aMovedOrMissingTagIsLeftToTheEngine() {
    assertThat(confirms("web:1", "sha256:" + "e".repeat(64))).isFalse();
    assertThat(confirms("web:2", ImagesFixture.DIGEST)).isFalse();
  }

  @Test
  void theEnginesMirrorIsAskedInsteadAndNeverSeesThePassword() {
    engine.info =
        JsonObject.of("RegistryConfig", JsonObject.of("Mirrors", List.of(server + "/mirror/")));

    assertThat(confirms("web:1", ImagesFixture.DIGEST)).isTrue();
    assertThat(requests).contains(TOKEN + "null").noneMatch(request -> request.contains("/hub/"));
  }

  @Test
  void nothingIsSentForAnotherRegistryOrPastTheEnginesProxy() {
    assertThat(confirms("r.test/web:1", ImagesFixture.DIGEST)).isFalse();
    engine.info.put("HttpsProxy", server);
    assertThat(confirms("web:1", ImagesFixture.DIGEST)).isFalse();

    assertThat(requests).isEmpty();
  }

  private boolean confirms(String image, String digest) {
    Context context = vertx.getOrCreateContext();
    var store = new EngineImageStore(context, new BlockingCallExecutor(context, connection), true);
    var check = new DockerHubDigestCheck(vertx, store, server + "/hub", ImagesFixture.NEVER);
    Promise<Boolean> result = Promise.promise();
    context.runOnContext(
        turn ->
            check.confirms(ImageName.parse(image), digest, ImagesFixture.LOGIN).onComplete(result));
    return result.future().await();
  }

  private void answer(HttpServerRequest request) {
    String authorization = request.getHeader("Authorization");
    requests.add(request.method() + " " + request.uri() + " " + authorization);
    if (request.path().equals("/token")) {
      request.response().end(JsonObject.of("token", "granted").encode());
    } else if (!"Bearer granted".equals(authorization)) {
      String challenge = "Bearer realm=\"" + server + "/token\",service=\"hub\"";
      request.response().setStatusCode(401).putHeader("WWW-Authenticate", challenge).end();
    } else if (request.path().endsWith("/v2/library/web/manifests/1")) {
      request.response().putHeader("Docker-Content-Digest", ImagesFixture.DIGEST).end();
    } else {
      request.response().setStatusCode(404).end();
    }
  }
}
