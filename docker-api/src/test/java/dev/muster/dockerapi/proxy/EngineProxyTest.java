package dev.muster.dockerapi.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServer;
import io.vertx.core.net.SocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EngineProxyTest {
  private final Vertx vertx = Vertx.vertx();

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void itsPartIsLeftOutOnlyIfItHasNeverAnswered(@TempDir Path folder) {
    String socket = folder.resolve("s").toString();
    var engine = new EngineProxy(vertx, "unix://" + socket);
    assertThat(engine.get("/networks").await()).isEmpty();

    HttpServer server =
        vertx
            .createHttpServer()
            .requestHandler(request -> request.response().end("[]"))
            .listen(SocketAddress.domainSocketAddress(socket))
            .await();
    assertThat(onLoop(() -> engine.get("/networks")).await()).contains(Buffer.buffer("[]"));
    server.close().await();

    List<Function<String, Future<?>>> calls = List.of(engine::get, engine::post, engine::stream);
    for (var call : calls)
      assertThatThrownBy(() -> call.apply("/any").await())
          .isInstanceOfSatisfying(
              ApiException.class,
              refusal -> assertThat(refusal.status()).isEqualTo(ErrorCode.UNAVAILABLE));
    assertThat(engine.tryGet("/info").await()).isEmpty();
  }

  /** Elsewhere, a body could arrive before anything is there to take it. */
  private <T> Future<T> onLoop(Supplier<Future<T>> call) {
    return Future.future(result -> vertx.runOnContext(now -> call.get().onComplete(result)));
  }
}
