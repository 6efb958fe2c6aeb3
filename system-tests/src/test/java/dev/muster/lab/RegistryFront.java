package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.SocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * A proxy in front of the lab's registry that injects failures on demand. It runs in the tests'
 * JVM, and socat relays its connections into and out of the lab.
 */
public final class RegistryFront implements AutoCloseable {
  private static final int LARGE = 1 << 20;
  private static final Duration DRIP_INTERVAL = Duration.ofMillis(100);

  private final Vertx vertx;
  private final NamespaceSandbox machine;
  private final int port;
  private final SocketAddress inward;
  private final SocketAddress outward;
  private final HttpClientAgent client;
  private final HttpServer server;
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final List<Instant> pullTimes = new CopyOnWriteArrayList<>();
  private volatile Behaviour behaviour = Behaviour.HONEST;
  private RunningCommand listener;

  /** A large layer is one made by {@link Image#withBallast}, of more than a mebibyte. */
  public enum Behaviour {
    HONEST,
    /** Answers 429 for manifests, as Docker Hub does. */
    RATE_LIMITED,
    /** Sends large layers so slowly that they keep moving and never finish. */
    SLOW_LAYERS,
    /** Sends the beginning of large layers, then nothing. */
    STALLED_LAYERS
  }

  RegistryFront(Vertx vertx, NamespaceSandbox machine, int number) {
    this.vertx = vertx;
    this.machine = machine;
    port = 5100 + number;
    inward = SocketAddress.domainSocketAddress(machine.folder().resolve(port + "-in").toString());
    outward = SocketAddress.domainSocketAddress(machine.folder().resolve(port + "-out").toString());
    client = vertx.createHttpClient();
    server =
        vertx
            .createHttpServer()
            .requestHandler(this::answer)
            .invalidRequestHandler(this::refuseTls)
            .listen(inward)
            .await();
    relay("UNIX-LISTEN:" + outward.path(), "TCP:" + LabRegistry.OPEN);
    listener = listen();
  }

  /** The whole name, through this front, of an image pushed as "shop/web:1". */
  public String image(String name) {
    return Lab.ADDRESS + ":" + port + "/" + name;
  }

  /** Also applies to the layers that are on their way. */
  public void behave(Behaviour next) {
    behaviour = next;
  }

  /** Refuses new connections until {@link #comeBack}. */
  public void goDown() {
    listener.kill();
  }

  public void comeBack() {
    listener = listen();
  }

  /** All that it was asked, as in "GET /v2/shop/web/manifests/1". */
  public List<String> requests() {
    return List.copyOf(requests);
  }

  /** When each pull or look-up began, which an engine does by trying TLS. */
  public List<Instant> pullTimes() {
    return List.copyOf(pullTimes);
  }

  private RunningCommand listen() {
    return relay("TCP-LISTEN:" + port + ",reuseaddr", "UNIX-CONNECT:" + inward.path());
  }

  @CanIgnoreReturnValue
  private RunningCommand relay(String from, String to) {
    return machine
        .command("socat", "-d", "-d", from + ",fork", to)
        .start()
        .awaitOutput("listening on");
  }

  private void refuseTls(HttpServerRequest handshake) {
    pullTimes.add(Instant.now());
    HttpServerRequest.DEFAULT_INVALID_REQUEST_HANDLER.handle(handshake);
  }

  private void answer(HttpServerRequest request) {
    requests.add(request.method() + " " + request.path());
    HttpServerResponse response = request.response().putHeader("Connection", "close");
    if (behaviour == Behaviour.RATE_LIMITED && request.path().contains("/manifests/")) {
      response
          .setStatusCode(429)
          .putHeader("Content-Type", "application/json")
          .end(
              """
              {"errors": [{"code": "TOOMANYREQUESTS", "message": "the lab allows no more pulls"}]}""");
      return;
    }
    var options =
        new RequestOptions()
            .setServer(outward)
            .setHost(Lab.ADDRESS)
            .setPort(port)
            .setMethod(request.method())
            .setURI(request.uri())
            .setHeaders(request.headers());
    client
        .request(options)
        .compose(upstream -> upstream.send().compose(reply -> pass(reply, response)))
        .onFailure(failure -> request.connection().close());
  }

  private Future<Buffer> pass(HttpClientResponse reply, HttpServerResponse response) {
    response.setStatusCode(reply.statusCode()).headers().addAll(reply.headers());
    return reply.body().onSuccess(body -> send(response, body, 0));
  }

  private void send(HttpServerResponse response, Buffer body, int sent) {
    if (response.closed()) return;
    Behaviour now = behaviour;
    if (body.length() <= LARGE || now == Behaviour.HONEST || now == Behaviour.RATE_LIMITED) {
      response.end(body.slice(sent, body.length()));
      return;
    }
    // Each step is a share of what is left, which keeps the last byte out of reach.
    int step = sent == 0 || now == Behaviour.SLOW_LAYERS ? (body.length() - sent) / 500 : 0;
    if (step > 0) response.write(body.slice(sent, sent + step));
    vertx.setTimer(DRIP_INTERVAL.toMillis(), timer -> send(response, body, sent + step));
  }

  @Override
  public void close() {
    Future.join(server.close(), client.close()).await();
  }
}
