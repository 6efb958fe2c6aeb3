package dev.muster.benchmark;

import dev.muster.lab.Host;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.parsetools.RecordParser;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/**
 * An HTTP client for an API on a Unix socket. It runs in this JVM, so that measurements include no
 * process start-up.
 */
final class UnixSocketHttpClient {
  private static final int CONNECTIONS = 32;
  private static final int FIRST_ERROR = 400;

  /** The relay sends at once, and waits for a server that is still starting. */
  private static final String PATIENT = ",nodelay,retry=300,interval=0.1";

  private final Vertx vertx;
  private final HttpClient client;
  private final SocketAddress socket;

  UnixSocketHttpClient(Vertx vertx, Path socket) {
    this.vertx = vertx;
    this.socket = SocketAddress.domainSocketAddress(socket.toString());
    client = vertx.createHttpClient(new PoolOptions().setHttp1MaxSize(CONNECTIONS));
  }

  /** For a port that only the host itself can reach, given as socat spells an address. */
  static UnixSocketHttpClient relayed(Vertx vertx, Host host, String name, String address) {
    Path socket = host.folder().resolve(name + ".sock");
    host.serve(
        name + "-relay",
        host.command("socat", "UNIX-LISTEN:" + socket + ",fork", address + PATIENT));
    return new UnixSocketHttpClient(vertx, socket);
  }

  Buffer get(String path) {
    return send(HttpMethod.GET, path, "application/json", "").await();
  }

  List<JsonObject> list(String path) {
    return get(path).toJsonArray().stream().map(JsonObject.class::cast).toList();
  }

  Future<Buffer> post(String path, JsonObject body) {
    return send(HttpMethod.POST, path, "application/json", body.isEmpty() ? "" : body.encode());
  }

  Future<Buffer> delete(String path) {
    return send(HttpMethod.DELETE, path, "application/json", "");
  }

  Future<Buffer> send(HttpMethod method, String path, String type, String body) {
    return Future.future(
        answer ->
            // Only on the event loop is a body asked for before it can have passed.
            vertx.runOnContext(
                turn ->
                    request(method, path)
                        .compose(
                            request ->
                                request
                                    .idleTimeout(BenchmarkWaits.PATIENCE.toMillis())
                                    .putHeader("Content-Type", type)
                                    .send(body))
                        .compose(response -> read(method + " " + path, response))
                        .onComplete(answer)));
  }

  /** Returns once the stream is open, and hands over each of its lines from then on. */
  void follow(String path, Consumer<JsonObject> each) {
    RecordParser lines = RecordParser.newDelimited("\n", line -> each.accept(line.toJsonObject()));
    request(HttpMethod.GET, path)
        .compose(request -> request.send().map(response -> response.handler(lines)))
        .onSuccess(response -> response.exceptionHandler(endOfTheRun -> {}))
        .await();
  }

  private Future<HttpClientRequest> request(HttpMethod method, String path) {
    return client.request(
        new RequestOptions().setServer(socket).setHost("localhost").setMethod(method).setURI(path));
  }

  private static Future<Buffer> read(String call, HttpClientResponse response) {
    return response
        .body()
        .map(
            body -> {
              if (response.statusCode() < FIRST_ERROR) return body;
              throw new IllegalStateException(call + ": " + response.statusCode() + " " + body);
            });
  }
}
