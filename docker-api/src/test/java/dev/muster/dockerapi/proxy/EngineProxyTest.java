package dev.muster.dockerapi.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.SocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRequestIsForwardedWhetherOrNotItsBodyWasRead(boolean read, @TempDir Path folder) {
    String socket = folder.resolve("s").toString();
    vertx
        .createHttpServer()
        .requestHandler(
            request ->
                request
                    .body()
                    .onSuccess(body -> request.response().end(request.uri() + " " + body)))
        .listen(SocketAddress.domainSocketAddress(socket))
        .await();
    var engine = new EngineProxy(vertx, "unix://" + socket);
    Handler<HttpServerRequest> forward =
        request -> {
          var call = new DockerRequest(request);
          if (read)
            request.body().onSuccess(body -> engine.forward(call, Optional.of(body.toString())));
          else engine.forward(call, Optional.empty());
        };
    int port =
        vertx
            .createHttpServer()
            .requestHandler(forward)
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    HttpClientAgent client = vertx.createHttpClient();

    // The second request uses the first one's connection.
    for (String body : List.of("first", "")) {
      Future<Buffer> reply =
          onLoop(
              () ->
                  client
                      .request(HttpMethod.POST, port, "127.0.0.1", "/v1.44/build?t=a")
                      .compose(request -> request.send(body))
                      .compose(HttpClientResponse::body));
      assertThat(reply.await().toString()).isEqualTo("/v1.44/build?t=a " + body);
    }
  }

  /** Elsewhere, a body could arrive before anything is there to take it. */
  private <T> Future<T> onLoop(Supplier<Future<T>> call) {
    return Future.future(result -> vertx.runOnContext(now -> call.get().onComplete(result)));
  }
}
