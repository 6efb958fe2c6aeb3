package dev.muster.dockerapi.proxy;

import static dev.muster.model.ErrorCode.UNAVAILABLE;
import static dev.muster.model.ErrorCode.UNKNOWN;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static io.vertx.core.http.HttpMethod.DELETE;
import static io.vertx.core.http.HttpMethod.GET;
import static io.vertx.core.http.HttpMethod.POST;

import dev.muster.dockerapi.http.DockerApiVersion;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.gateway.server.HttpRelay;
import dev.muster.gateway.server.RequestBodyReader;
import dev.muster.model.ApiException;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.SocketAddress;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Sends requests to the engine on the gateway's host, which may be absent or temporarily down. */
public final class EngineProxy {
  // Calls about the cluster continue without the engine's part, and must not hang if it does.
  private static final Duration SHORT_TIMEOUT = Duration.ofSeconds(3);
  // For responses that would be wrong without the engine's part.
  private static final Duration LONG_TIMEOUT = Duration.ofSeconds(20);
  // Each followed log or attached terminal holds a connection.
  private static final int MAX_CONNECTIONS = 4_096;

  private final String host;
  private final Optional<SocketAddress> address;
  private final HttpClient http;
  private final Vertx vertx;
  private @Nullable DockerApiVersion version;
  private boolean hasResponded;

  /** The host is the engine's address, in the form of DOCKER_HOST. */
  public EngineProxy(Vertx vertx, String host) {
    this.host = host;
    address = address(host);
    http =
        vertx.createHttpClient(
            new HttpClientOptions().setKeepAlive(false),
            new PoolOptions().setHttp1MaxSize(MAX_CONNECTIONS));
    this.vertx = vertx;
  }

  /** Pings the engine, remembers its API version and returns the response's headers. */
  public Future<MultiMap> ping() {
    return send(GET, "/_ping", SHORT_TIMEOUT)
        .map(HttpClientResponse::headers)
        .onSuccess(this::rememberVersion);
  }

  private void rememberVersion(MultiMap headers) {
    version = DockerApiVersion.parse(String.valueOf(headers.get("Api-Version"))).orElse(null);
  }

  /** The API version to advertise to clients, based on the last ping. */
  public DockerApiVersion advertisedVersion() {
    return version == null ? DockerApiVersion.NEWEST : version.advertised();
  }

  public boolean hasResponded() {
    return hasResponded;
  }

  /** The body of a GET. Empty if the engine does not answer in time, or not with 200. */
  public Future<Optional<Buffer>> tryGet(String target) {
    return send(GET, target, SHORT_TIMEOUT)
        .compose(EngineProxy::body)
        .map(Optional::of)
        .otherwise(Optional.empty());
  }

  /** The body of a GET that a response depends on. Empty only if the host has no engine. */
  public Future<Optional<Buffer>> get(String target) {
    return emptyIfNoEngine(send(GET, target, timeout()).compose(EngineProxy::body));
  }

  /** Like {@link #get}, for a POST, with no timeout. */
  public Future<Optional<Buffer>> post(String target) {
    return emptyIfNoEngine(
        request(POST, target).compose(request -> request.send().compose(EngineProxy::body)));
  }

  /** Deletes an object. The result is false if the engine refuses, as it does for one in use. */
  public Future<Boolean> delete(String target) {
    return send(DELETE, target, timeout()).map(response -> response.statusCode() == 204);
  }

  /** Like {@link #get}, for an endless response, which is returned paused. */
  public Future<Optional<HttpClientResponse>> stream(String target) {
    return emptyIfNoEngine(
        send(GET, target, timeout())
            .compose(EngineProxy::requireOk)
            .map(HttpClientResponse::pause));
  }

  /**
   * Streams the request to the engine and the response back to the client.
   *
   * @param body present if the body has already been read. Otherwise, this must be called in the
   *     event-loop turn in which the request arrives.
   */
  public Future<Void> forward(DockerRequest call, Optional<String> body) {
    if (HijackedConnection.neededFor(call))
      return body.map(Future::succeededFuture)
          .orElseGet(() -> RequestBodyReader.read(call.http()))
          .compose(text -> targetFor(call).compose(target -> hijack(call, target, text)));
    if (body.isEmpty()) call.http().pause();
    return targetFor(call)
        .compose(target -> request(call.http().method(), target))
        .compose(upstream -> relay(call.http(), body.map(Buffer::buffer), upstream));
  }

  /** Forwards the request and its body to another path. */
  public Future<Void> forwardTo(String path, DockerRequest call, String body) {
    return targetFor(call)
        .compose(
            target ->
                request(
                    call.http().method(),
                    target.substring(0, target.length() - call.target().length()) + path))
        .compose(upstream -> relay(call.http(), Optional.of(Buffer.buffer(body)), upstream));
  }

  /** Forwards a GET, and passes the body of a successful response through the function. */
  public Future<Void> forwardRewriting(DockerRequest call, UnaryOperator<String> rewrite) {
    return forwardRewriting(call, GET, HttpClientRequest::send, rewrite);
  }

  /** The same for a POST, with this JSON body. */
  public Future<Void> forwardRewriting(
      DockerRequest call, String body, UnaryOperator<String> rewrite) {
    return forwardRewriting(
        call,
        POST,
        upstream -> HttpRelay.send(call.http(), Optional.of(Buffer.buffer(body)), upstream),
        rewrite);
  }

  private Future<Void> forwardRewriting(
      DockerRequest call,
      HttpMethod method,
      Function<HttpClientRequest, Future<HttpClientResponse>> send,
      UnaryOperator<String> rewrite) {
    return targetFor(call)
        .compose(target -> request(method, target))
        .compose(
            upstream -> {
              call.http().response().closeHandler(left -> upstream.connection().close());
              return send.apply(upstream).compose(response -> respond(call, response, rewrite));
            })
        .recover(cause -> failedFuture(noAnswer(cause)));
  }

  private static Future<Void> respond(
      DockerRequest call, HttpClientResponse response, UnaryOperator<String> rewrite) {
    int status = response.statusCode();
    return response
        .body()
        .map(Buffer::toString)
        .compose(
            body ->
                call.http()
                    .response()
                    .setStatusCode(status)
                    .putHeader(HttpHeaders.CONTENT_TYPE, "application/json")
                    .end(status == 200 || status == 201 ? rewrite.apply(body) : body));
  }

  private static Future<Void> relay(
      HttpServerRequest request, Optional<Buffer> body, HttpClientRequest upstream) {
    // Pass on a disconnect, so that the engine cancels a build or a pull.
    request.response().closeHandler(left -> upstream.connection().close());
    if (request.response().closed()) return upstream.connection().close();
    return HttpRelay.send(request, body, upstream)
        .recover(cause -> failedFuture(noAnswer(cause)))
        .compose(response -> HttpRelay.respond(request, response));
  }

  /** The URI to forward. A client that is newer than the engine gets the engine's API version. */
  private Future<String> targetFor(DockerRequest call) {
    if (call.version().isEmpty()) return succeededFuture(call.target());
    DockerApiVersion clientVersion = call.version().get();
    boolean supported = version != null && !version.before(clientVersion);
    return (supported ? succeededFuture() : ping().otherwiseEmpty())
        .map(
            pinged -> {
              boolean lower = version != null && version.before(clientVersion);
              if (lower) clientVersion.requireSupported();
              return "/v" + (lower ? version : clientVersion) + call.target();
            });
  }

  private Future<HttpClientResponse> send(HttpMethod method, String target, Duration timeout) {
    return request(method, target)
        .compose(request -> request.idleTimeout(timeout.toMillis()).send());
  }

  private Duration timeout() {
    return hasResponded ? LONG_TIMEOUT : SHORT_TIMEOUT;
  }

  /** Turns a failure into empty if the engine has never answered, and so is presumed absent. */
  private <T> Future<Optional<T>> emptyIfNoEngine(Future<T> pending) {
    return pending
        .map(Optional::of)
        .recover(
            cause ->
                hasResponded ? failedFuture(noAnswer(cause)) : succeededFuture(Optional.empty()));
  }

  private static ApiException noAnswer(Throwable cause) {
    return cause instanceof ApiException known
        ? known
        : new ApiException(UNAVAILABLE, "the engine did not answer: " + cause.getMessage());
  }

  private static Future<HttpClientResponse> requireOk(HttpClientResponse response) {
    if (response.statusCode() == 200) return succeededFuture(response);
    return response
        .body()
        .compose(body -> failedFuture(new ApiException(UNKNOWN, "the engine refused: " + body)));
  }

  private static Future<Buffer> body(HttpClientResponse response) {
    return requireOk(response).compose(HttpClientResponse::body);
  }

  private Future<HttpClientRequest> request(HttpMethod method, String target) {
    var options =
        new RequestOptions().setHost("docker").setPort(80).setMethod(method).setURI(target);
    return withEngineAddress(server -> http.request(options.setServer(server)))
        .onSuccess(request -> request.response().onSuccess(response -> hasResponded = true));
  }

  private Future<Void> hijack(DockerRequest call, String target, String body) {
    return withEngineAddress(this::connect)
        .onSuccess(engine -> HijackedConnection.open(call, target, body, engine))
        .mapEmpty();
  }

  /** Connects on a dedicated thread, since a hung engine would use up the worker pool. */
  private Future<SocketChannel> connect(SocketAddress server) {
    var opened = new CompletableFuture<SocketChannel>();
    HijackedConnection.startThread(
        () -> {
          try {
            opened.complete(open(server));
          } catch (IOException | RuntimeException e) {
            opened.completeExceptionally(e);
          }
        });
    return Future.fromCompletionStage(opened, vertx.getOrCreateContext());
  }

  private static SocketChannel open(SocketAddress server) throws IOException {
    return SocketChannel.open(
        server.isDomainSocket()
            ? UnixDomainSocketAddress.of(server.path())
            : new InetSocketAddress(server.host(), server.port()));
  }

  private <T> Future<T> withEngineAddress(Function<SocketAddress, Future<T>> connection) {
    String message =
        "this call is for an engine, and Muster's gateway reaches none at " + host + ": ";
    return address
        .map(connection)
        .orElseGet(() -> failedFuture("only unix:// and plain tcp:// are passed on to"))
        .recover(
            cause -> failedFuture(new ApiException(UNAVAILABLE, message + cause.getMessage())));
  }

  private static Optional<SocketAddress> address(String host) {
    if (host.startsWith("unix:///"))
      return Optional.of(SocketAddress.domainSocketAddress(host.substring("unix://".length())));
    Matcher tcp = Pattern.compile("tcp://\\[?([^/\\[\\]]+)]?:(\\d{1,5})/?").matcher(host);
    return tcp.matches()
        ? Optional.of(SocketAddress.inetSocketAddress(Integer.parseInt(tcp.group(2)), tcp.group(1)))
        : Optional.empty();
  }
}
