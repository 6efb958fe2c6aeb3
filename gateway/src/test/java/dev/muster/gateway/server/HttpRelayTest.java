package dev.muster.gateway.server;

import static dev.muster.gateway.server.ScriptedServer.HOST;
import static dev.muster.gateway.server.ScriptedServer.done;
import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A client, the relay and a scripted server, all on loopback. */
class HttpRelayTest {
  private final Vertx vertx = Vertx.vertx();
  private final List<HttpClientAgent> clients = new ArrayList<>();
  private int port;

  @AfterEach
  void close() {
    done(vertx.close());
  }

  @ParameterizedTest
  @CsvSource({"HTTP_1_1, HTTP_1_1", "HTTP_2, HTTP_1_1", "HTTP_2, HTTP_2"})
  void aBodyOfUnknownLengthAndTheTrailersGetThrough(HttpVersion front, HttpVersion back) {
    relayTo(
        back,
        request ->
            request
                .body()
                .onSuccess(
                    body ->
                        request
                            .response()
                            .setChunked(true)
                            .putTrailer("grpc-status", "5")
                            .end(body)));

    String reply =
        done(
            request(front, HttpMethod.POST)
                .compose(
                    request -> {
                      request.setChunked(true).write("one ");
                      request.end("two");
                      return request
                          .response()
                          .compose(
                              response ->
                                  response
                                      .body()
                                      .map(
                                          body -> body + " " + response.getTrailer("grpc-status")));
                    }));

    assertThat(reply).isEqualTo("one two 5");
  }

  @ParameterizedTest
  @EnumSource(names = {"HTTP_1_0", "HTTP_1_1"})
  void headersArriveBeforeTheBodyBegins(HttpVersion front) {
    relayTo(
        HttpVersion.HTTP_1_1,
        request -> request.response().setChunked(true).setStatusCode(202).writeHead());

    assertThat(done(request(front, HttpMethod.GET).compose(HttpClientRequest::send)).statusCode())
        .isEqualTo(202);
  }

  @Test
  void aStreamToAnOldClientEndsWithTheConnection() throws IOException {
    relayTo(HttpVersion.HTTP_1_1, request -> request.response().setChunked(true).end("all"));

    assertThat(exchange("GET / HTTP/1.0\r\nConnection: keep-alive")).endsWith("\r\n\r\nall");
  }

  @Test
  void aGrpcErrorKeepsItsStatusInTheHeaders() {
    relayTo(HttpVersion.HTTP_2, request -> request.response().putHeader("grpc-status", "7").end());

    HttpClientResponse response =
        done(
            request(HttpVersion.HTTP_2, HttpMethod.POST)
                .compose(request -> request.send("call").compose(reply -> reply.end().map(reply))));

    assertThat(response.getHeader("grpc-status")).isEqualTo("7");
  }

  /** An engine refuses to start a container if the request seems to have a body. */
  @Test
  void aRequestWithoutABodyGetsNone() throws IOException {
    relayTo(
        HttpVersion.HTTP_1_1,
        request ->
            request
                .end()
                .onSuccess(
                    end ->
                        request
                            .response()
                            .setStatusCode(
                                request.headers().contains("Transfer-Encoding") ? 400 : 204)
                            .end()));

    assertThat(exchange("POST / HTTP/1.1\r\nHost: a\r\nConnection: close"))
        .startsWith("HTTP/1.1 204")
        .doesNotContain("chunked");
  }

  @Test
  void aContinueResponseIsPassedOn() {
    relayTo(
        HttpVersion.HTTP_1_1,
        request -> {
          request.response().writeContinue();
          request.body().onSuccess(body -> request.response().end(body));
        });

    Buffer reply =
        done(
            request(HttpVersion.HTTP_1_1, HttpMethod.PUT)
                .compose(
                    request -> {
                      request.putHeader("Expect", "100-continue").putHeader("Content-Length", "4");
                      request.continueHandler(go -> request.end("body")).sendHead();
                      return request.response().compose(HttpClientResponse::body);
                    }));

    assertThat(reply.toString()).isEqualTo("body");
  }

  private void relayTo(HttpVersion version, Handler<HttpServerRequest> script) {
    int server = listen(script);
    HttpClientAgent client = client(version);
    port =
        listen(
            request -> {
              request.pause();
              client
                  .request(request.method(), server, HOST, request.uri())
                  .compose(upstream -> HttpRelay.send(request, Optional.empty(), upstream))
                  .compose(response -> HttpRelay.respond(request, response));
            });
  }

  private Future<HttpClientRequest> request(HttpVersion version, HttpMethod method) {
    HttpClientAgent client = client(version);
    // Off the event loop, a response could arrive before anything is there to take it.
    return Future.future(
        result ->
            vertx.runOnContext(now -> client.request(method, port, HOST, "/").onComplete(result)));
  }

  private HttpClientAgent client(HttpVersion version) {
    var options =
        new HttpClientOptions().setProtocolVersion(version).setHttp2ClearTextUpgrade(false);
    // Vert.x closes a client that nothing refers to.
    clients.add(vertx.createHttpClient(options));
    return clients.get(clients.size() - 1);
  }

  private int listen(Handler<HttpServerRequest> handler) {
    return done(vertx.createHttpServer().requestHandler(handler).listen(0, HOST)).actualPort();
  }

  private String exchange(String head) throws IOException {
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.setSoTimeout(10_000);
      socket.getOutputStream().write((head + "\r\n\r\n").getBytes(StandardCharsets.UTF_8));
      return new String(socket.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    }
  }
}
