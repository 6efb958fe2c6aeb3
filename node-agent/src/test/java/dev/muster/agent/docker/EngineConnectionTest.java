package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.net.SocketAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EngineConnectionTest {
  private final Vertx vertx = Vertx.vertx();
  private final List<String> paths = new CopyOnWriteArrayList<>();

  @AfterEach
  void stop() {
    vertx.close().await();
  }

  @Test
  void followsAnEngineThatStartsLateRestartsAndIsUpgraded(@TempDir Path folder) throws IOException {
    // Not a port, which stays bound for a moment after Vert.x says that its server has closed.
    Path socket = folder.resolve("s");
    try (var connection = EngineConnection.to("unix://" + socket)) {
      Runnable start = () -> connection.commands().startContainerCmd("web").exec();
      assertThatThrownBy(start::run).hasCauseInstanceOf(IOException.class);

      HttpServer engine = engine(socket, "1.41");
      start.run();
      engine.close().await();
      engine = engine(socket, "1.41");
      start.run();
      engine.close().await();
      assertThatThrownBy(start::run).hasCauseInstanceOf(IOException.class);
      engine(socket, "1.99");
      start.run();
    }

    assertThat(paths)
        .containsExactly(
            "/_ping",
            "/v1.41/containers/web/start",
            "/v1.41/containers/web/start",
            "/_ping",
            "/v1.47/containers/web/start");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "ssh://node", "/var/run/docker.sock", "tcp://node"})
  void namesAHostThatItCannotUse(String host) {
    assertThatThrownBy(() -> EngineConnection.to(host))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("DOCKER_HOST", "'" + host + "'");
  }

  private HttpServer engine(Path socket, String version) throws IOException {
    Files.deleteIfExists(socket);
    return vertx
        .createHttpServer()
        .requestHandler(
            request -> {
              paths.add(request.path());
              request.response().putHeader("Api-Version", version).end();
            })
        .listen(SocketAddress.domainSocketAddress(socket.toString()))
        .await();
  }
}
