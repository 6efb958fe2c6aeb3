package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.rules.ImageName;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A server on loopback stands in for Docker Hub, and under another path for a mirror. */
class ManifestCheckTest {
  private static final String HEAD = "HEAD /hub/v2/library/web/manifests/1 ";
  private static final String TOKEN = "GET /token?service=hub&scope=repository:library/web:pull ";

  private final Vertx vertx = Vertx.vertx();
  private final ScriptedEngine engine = new ScriptedEngine(vertx);
  private final EngineConnection connection = EngineConnection.to(engine.host());
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final Map<String, String> manifests = new ConcurrentHashMap<>();
  private volatile String server;
  private boolean local = true;
  @TempDir Path certificates;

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

  @Test
  void twoPushesAreTheSameIfOnlyTheirAttestationsDiffer() {
    String first = push("1", List.of("amd", "arm"), "monday");

    assertThat(same("web:1", push("2", List.of("amd", "arm"), "tuesday"), first)).isTrue();
    assertThat(same("web:1", push("3", List.of("amd", "new"), "monday"), first)).isFalse();
    assertThat(same("web:1", push("4", List.of("amd"), "monday"), first)).isFalse();
    assertThat(same("web:1", first, ImagesFixture.DIGEST)).isFalse();
  }

  @Test
  void aFirstAttestationIsNoChange() {
    manifests.put(ImagesFixture.DIGEST, "{\"layers\": []}");

    assertThat(
            same("web:1", push("1", List.of(ImagesFixture.DIGEST), "monday"), ImagesFixture.DIGEST))
        .isTrue();
  }

  @Test
  void plainHttpIsUsedOnlyWhereTheEngineWouldUseIt() {
    String image = server.replace("http://", "") + "/web:1";
    String first = push("1", List.of("amd"), "monday");
    String second = push("2", List.of("amd"), "tuesday");

    assertThat(same(image, second, first)).isFalse();
    assertThat(requests).noneMatch(request -> request.contains("/v2/"));
    engine.info =
        JsonObject.of(
            "RegistryConfig",
            JsonObject.of("InsecureRegistryCIDRs", List.of("::1/128", "127.0.0.0/8")));
    assertThat(same(image, second, first)).isTrue();

    requests.clear();
    local = false;
    assertThat(same(image, second, first)).isFalse();
    assertThat(requests).isEmpty();
  }

  @Test
  void aRegistryOnHttpsCannotSendTheAgentToAPlainServer() {
    assertThat(RegistryClient.mayAskForToken("https://r.test", server + "/token")).isFalse();
    assertThat(RegistryClient.mayAskForToken("https://r.test", "https://t.test/token")).isTrue();
  }

  private String push(String digit, List<String> images, String attestation) {
    var entries = new JsonArray();
    images.forEach(image -> entries.add(JsonObject.of("digest", image)));
    entries.add(
        JsonObject.of(
            "digest",
            attestation,
            "annotations",
            JsonObject.of("vnd.docker.reference.type", "attestation-manifest")));
    String digest = "sha256:" + digit.repeat(64);
    manifests.put(digest, JsonObject.of("manifests", entries).encode());
    return digest;
  }

  private boolean same(String image, String digest, String earlier) {
    return ask(
        check ->
            check.haveSameImages(ImageName.parse(image), digest, earlier, ImagesFixture.LOGIN));
  }

  private boolean confirms(String image, String digest) {
    return ask(check -> check.confirms(ImageName.parse(image), digest, ImagesFixture.LOGIN));
  }

  private boolean ask(Function<ManifestCheck, Future<Boolean>> question) {
    Context context = vertx.getOrCreateContext();
    var store = new EngineImageStore(context, new BlockingCallExecutor(context, connection), local);
    var check =
        new ManifestCheck(
            new RegistryClient(vertx, store, server + "/hub", certificates), ImagesFixture.NEVER);
    Promise<Boolean> result = Promise.promise();
    context.runOnContext(turn -> question.apply(check).onComplete(result));
    return result.future().await();
  }

  private void answer(HttpServerRequest request) {
    String authorization = request.getHeader("Authorization");
    requests.add(request.method() + " " + request.uri() + " " + authorization);
    String manifest = manifests.get(request.path().replaceFirst(".*/", ""));
    if (request.path().equals("/token")) {
      request.response().end(JsonObject.of("token", "granted").encode());
    } else if (!"Bearer granted".equals(authorization)) {
      String challenge = "Bearer realm=\"" + server + "/token\",service=\"hub\"";
      request.response().setStatusCode(401).putHeader("WWW-Authenticate", challenge).end();
    } else if (manifest != null) {
      request.response().end(manifest);
    } else if (request.path().endsWith("/v2/library/web/manifests/1")) {
      request.response().putHeader("Docker-Content-Digest", ImagesFixture.DIGEST).end();
    } else {
      request.response().setStatusCode(404).end();
    }
  }
}
