package dev.muster.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ApiError;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.rest.ApiRoute;
import dev.muster.streams.BulkConnections;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.time.PeriodicTimer;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.AsyncResult;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.net.TrustOptions;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.client.GrpcClientRequest;
import io.vertx.grpc.client.GrpcClientResponse;
import io.vertx.grpc.common.ServiceMethod;
import java.net.URI;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * A blocking client for a call that streams both ways. Such calls have no REST route, so only they
 * use gRPC and pay for starting Vert.x. One thread may receive while others send.
 */
public final class StreamingRpcClient<Q, A> implements AutoCloseable {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration PING_INTERVAL = Duration.ofSeconds(5);
  private static final int UNANSWERED_PINGS_ALLOWED = 4;
  private static final int HTTPS_PORT = 443;

  private final Vertx vertx =
      Vertx.vertx(
          new VertxOptions()
              .setEventLoopPoolSize(1)
              .setFileSystemOptions(new FileSystemOptions().setClassPathResolvingEnabled(false)));
  private final Context context = vertx.getOrCreateContext();
  private final Promise<Optional<A>> pingTimeout = Promise.promise();
  private final Promise<Void> over = Promise.promise();
  private final Set<Promise<Void>> pendingWrites = new HashSet<>();
  private final ApiRoute route;
  private final ServiceMethod<A, Q> method;
  private final String ifLost;
  private final GrpcClient client;
  private final GrpcClientRequest<Q, A> out;
  private final Future<OnDemandStreamReader<A>> in;
  private Promise<Optional<A>> pendingReceive = Promise.promise();
  private int unansweredPings;

  /**
   * Connects to the first of the client's gateways that answers and has a quorum.
   *
   * @param ifLost what the loss of the connection means, as in "the command may still be running"
   */
  public StreamingRpcClient(
      CommandEnvironment environment, ApiRoute route, ServiceMethod<A, Q> method, String ifLost) {
    this.route = route;
    this.method = method;
    this.ifLost = ifLost;
    try {
      ClientConfig config = ClientConfig.read(environment);
      HttpClientOptions options = options(config.credentials());
      boolean bulk = route == ApiRoute.EXPORT_VOLUME || route == ApiRoute.IMPORT_VOLUME;
      client = GrpcClient.client(vertx, bulk ? BulkConnections.tune(options) : options);
      out =
          connect(new GatewayClient(environment, warning -> {}).gatewaysWithQuorum(config), config);
    } catch (CommandException failure) {
      vertx.close();
      throw failure;
    }
    in = out.response().map(OnDemandStreamReader::new);
    pingTimeout.future().onFailure(cause -> pendingReceive.tryFail(cause)).onFailure(over::tryFail);
    over.future()
        .onComplete(
            done ->
                List.copyOf(pendingWrites).forEach(write -> write.tryFail("the call has ended")));
    in.compose(OnDemandStreamReader::ended).onComplete(done -> over.tryComplete());
    context.runOnContext(
        ignored -> PeriodicTimer.start(vertx, PING_INTERVAL, id -> ping(out.connection())));
  }

  /** Blocks until the request is written. False if the call has ended; receiving then says why. */
  @CanIgnoreReturnValue
  public boolean send(Q request) {
    return await(() -> write(request)).succeeded();
  }

  public void endInput() {
    await(
        () ->
            over.future().isComplete()
                ? over.future()
                : Future.any(out.end(), over.future()).<Void>mapEmpty());
  }

  /** Blocks until the next message arrives. Throws if the stream ends instead. */
  public A receive() {
    AsyncResult<Optional<A>> next = await(this::next);
    if (next.succeeded() && next.result().isPresent()) return next.result().get();
    if (out.response().succeeded()) throwIfRejected(out.response().result());
    throw new GatewayUnreachableException(
        ExitCode.UNKNOWN,
        "lost the connection to the gateway, and "
            + ifLost
            + ": "
            + (next.failed() ? next.cause().getMessage() : "the answer ended early"));
  }

  @Override
  public void close() {
    client.close().eventually(vertx::close);
  }

  /** A gateway that has ended the call reads no more, so a write could wait for ever. */
  private Future<Void> write(Q request) {
    if (over.future().isComplete()) return Future.failedFuture("the call has ended");
    Promise<Void> written = Promise.promise();
    pendingWrites.add(written);
    out.write(request).onSuccess(written::tryComplete).onFailure(written::tryFail);
    return written.future().andThen(done -> pendingWrites.remove(written));
  }

  private Future<Optional<A>> next() {
    if (pingTimeout.future().failed()) return pingTimeout.future();
    Promise<Optional<A>> next = Promise.promise();
    pendingReceive = next;
    in.compose(OnDemandStreamReader::next).onSuccess(next::tryComplete).onFailure(next::tryFail);
    return next.future();
  }

  /** Detects a dead gateway. Missing output proves nothing, as a command may print nothing. */
  private void ping(HttpConnection connection) {
    if (unansweredPings++ >= UNANSWERED_PINGS_ALLOWED)
      pingTimeout.tryFail("the gateway has fallen silent");
    else
      connection.ping(Buffer.buffer(new byte[Long.BYTES])).onSuccess(pong -> unansweredPings = 0);
  }

  private GrpcClientRequest<Q, A> connect(List<URI> gateways, ClientConfig config) {
    List<String> errors = new ArrayList<>();
    for (URI gateway : gateways) {
      int port = gateway.getPort() < 0 ? HTTPS_PORT : gateway.getPort();
      var address =
          SocketAddress.inetSocketAddress(port, gateway.getHost().replaceAll("[\\[\\]]", ""));
      long timeout = CONNECT_TIMEOUT.toMillis();
      var call = await(() -> client.request(address, method).timeout(timeout, MILLISECONDS));
      if (call.succeeded()) return call.result();
      errors.add(gateway + ": " + call.cause().getMessage());
    }
    throw GatewayUnreachableException.noGatewayAnswers(config, errors);
  }

  private <T> AsyncResult<T> await(Supplier<Future<T>> action) {
    var result = new CompletableFuture<AsyncResult<T>>();
    context.runOnContext(
        ignored ->
            Future.succeededFuture()
                .compose(unused -> action.get())
                .onComplete(done -> result.complete(done)));
    return result.join();
  }

  /** Throws the gRPC error. Vert.x only parses the message of a response that has no body. */
  private void throwIfRejected(GrpcClientResponse<?, ?> response) {
    String escaped = response.trailers().get("grpc-message");
    String message = escaped == null ? response.statusMessage() : URLDecoder.decode(escaped, UTF_8);
    if (message == null || response.status() == null) return;
    var error = ApiError.newBuilder().setCode(response.status().name()).setMessage(message);
    throw new GatewayErrorException(route, error.build());
  }

  private static HttpClientOptions options(TlsCredentials credentials) {
    return new HttpClientOptions()
        .setProtocolVersion(HttpVersion.HTTP_2)
        .setSsl(true)
        .setUseAlpn(true)
        .setKeyCertOptions(KeyCertOptions.wrap(credentials.keyManagers()))
        // Any manager of this cluster is trusted, whatever host name it is reached by.
        .setTrustOptions(TrustOptions.wrap(credentials.trustManager(CertificateRole.MANAGER)))
        .setVerifyHost(false);
  }
}
