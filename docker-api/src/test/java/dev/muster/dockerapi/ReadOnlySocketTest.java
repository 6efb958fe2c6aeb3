package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.dockerapi.LoopbackGateway.Answer;
import dev.muster.dockerapi.LoopbackGateway.Caller;
import dev.muster.rules.DockerSocketPaths;
import io.vertx.core.net.SocketAddress;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The socket of tasks that mount it read-only, before an engine that answers every call alike. */
class ReadOnlySocketTest {
  private static final String DESCRIPTION =
      """
      {"Config":{"Env":["DB=hunter2"],"Labels":{"traefik.enable":"true"}},
       "Options":{"o":"user=me,password=hunter2"}}""";
  private static final List<String> engineCalls = new CopyOnWriteArrayList<>();

  private static LoopbackGateway gateway;
  private static Caller readOnly;
  private static Caller writable;

  @BeforeAll
  static void start(@TempDir Path home) throws IOException {
    Path engine = home.resolve("engine.sock");
    gateway = new LoopbackGateway(home, "unix://" + engine);
    gateway
        .vertx
        .createHttpServer()
        .requestHandler(
            request -> {
              engineCalls.add(request.method() + " " + request.path());
              request.response().end(DESCRIPTION);
            })
        .listen(SocketAddress.domainSocketAddress(engine.toString()))
        .await();
    Path tasks = DockerSocketPaths.taskSocketFolder(home);
    writable = gateway.socket(tasks.resolve(DockerSocketPaths.NAME));
    readOnly =
        gateway.socket(DockerSocketPaths.readOnlyFolder(tasks).resolve(DockerSocketPaths.NAME));
    gateway.admin.deploy("shop", "services: {web: {image: web, environment: [DB=hunter2]}}");
  }

  @AfterAll
  static void stop() {
    gateway.close();
  }

  @BeforeEach
  void forgetCalls() {
    engineCalls.clear();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "POST /containers/create",
        "POST /containers/a/exec",
        "POST /containers/a/kill",
        "PUT /containers/a/archive",
        "DELETE /volumes/a",
        "POST /services/create",
        "DELETE /services/shop_web",
        "POST /networks/create",
        "GET /distribution/a/json",
        "GET /containers/a/archive?path=/run/secrets",
        "HEAD /containers/a/archive?path=/run/secrets",
        "GET /containers/a/export",
        "GET /containers/a/attach/ws",
        "GET /images/a/get",
        "GET /images/get",
        "GET /images/../containers/a/export/json",
        "GET /containers/a%2Fexport%3F/json"
      })
  void aWriteOrACopyOfFilesNeverReachesTheEngine(String line) {
    Answer answer = readOnly.send(line, "");

    assertThat(answer.status()).isEqualTo(403);
    if (!line.startsWith("HEAD")) assertThat(answer.body()).contains("drop the `:ro`");
    assertThat(engineCalls).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/containers/json",
        "/containers/a.1.b/json",
        "/images/registry.example:5000/a/b:1/json",
        "/volumes/a",
        "/services"
      })
  void aDescriptionComesWithoutItsPasswords(String path) {
    assertThat(readOnly.ok("GET " + path, "")).contains("DB=<hidden>").doesNotContain("hunter2");
    assertThat(writable.ok("GET " + path, "")).contains("DB=hunter2");
  }

  @Test
  void labelsAndLogsCanBeRead() {
    assertThat(readOnly.ok("GET /containers/a/json", "")).contains("\"traefik.enable\":\"true\"");
    readOnly.ok("GET /containers/a/logs?stdout=1", "");

    assertThat(engineCalls).contains("GET /containers/a/logs");
  }
}
