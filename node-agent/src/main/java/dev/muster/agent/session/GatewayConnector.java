package dev.muster.agent.session;

import dev.muster.streams.BulkConnections;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.net.TrustOptions;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.client.GrpcClientOptions;
import io.vertx.grpc.client.GrpcClientRequest;
import io.vertx.grpc.client.GrpcClientResponse;
import io.vertx.grpc.common.GrpcStatus;
import io.vertx.grpc.common.ServiceMethod;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.net.ssl.TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Opens gRPC calls to a gateway over mutual TLS. Each call has its own connection: streams on one
 * connection share a flow-control window, so a slow log reader could delay the heartbeats.
 */
public final class GatewayConnector {
  // Short: after packet loss, a new attempt gets through sooner than the kernel's next retry.
  private static final Duration CONNECT_TIMEOUT = Duration.ofMillis(1500);
  // A frozen gateway accepts connections, while another may be ready to serve.
  private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(3);
  private static final int MAX_MESSAGE_BYTES = 256 << 20;

  private final Vertx vertx;
  private final URI firstGateway;
  private final NodeCredentials credentials;
  private List<URI> gateways;
  private URI gateway;
  private TlsCredentials inUse;
  private HttpClientOptions options;

  /** A gRPC call in progress. {@code hangUp} ends it in any state, and must always be run. */
  record Call<Q, A>(Future<GrpcClientRequest<Q, A>> request, Runnable hangUp) {
    /** Sends one message, waits for the end of the call, and hangs up. */
    Future<Reply<A>> exchange(Q message, Duration timeout) {
      return request
          .compose(out -> out.send(message))
          .compose(in -> in.last().otherwiseEmpty().map(last -> new Reply<>(last, in)))
          .timeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
          .andThen(done -> hangUp.run());
    }
  }

  /** How a call ended. There is no status if the gateway hung up. */
  record Reply<A>(@Nullable A answer, @Nullable GrpcStatus status, String message) {
    Reply(@Nullable A answer, GrpcClientResponse<?, A> in) {
      this(answer, in.status(), String.valueOf(in.statusMessage()));
    }
  }

  public GatewayConnector(
      Vertx vertx, TlsCredentials credentials, Path tlsFolder, List<URI> gateways) {
    this.vertx = vertx;
    this.gateways = gateways;
    this.firstGateway = gateways.get(0);
    this.gateway = firstGateway;
    this.credentials = new NodeCredentials(vertx, new KeyFolder(tlsFolder), credentials);
    this.inUse = credentials;
    this.options = options(credentials);
  }

  <Q, A> Call<Q, A> call(ServiceMethod<A, Q> method) {
    return call(vertx, gateway, currentOptions(), method);
  }

  /** For a call that carries much data. The first loads a native library, which stays in memory. */
  <Q, A> Call<Q, A> bulkCall(ServiceMethod<A, Q> method) {
    return call(vertx, gateway, BulkConnections.tune(currentOptions()), method);
  }

  private HttpClientOptions currentOptions() {
    if (!inUse.equals(credentials.current())) {
      inUse = credentials.current();
      options = options(inUse);
    }
    return options;
  }

  /** A change to them applies from the next call on. */
  NodeCredentials credentials() {
    return credentials;
  }

  static URI url(String address) {
    return URI.create("https://" + address);
  }

  /** Moves on to the next known gateway, from the next call on. */
  void useNextGateway() {
    gateway = gateways.get((gateways.indexOf(gateway) + 1) % gateways.size());
  }

  void useGateway(String address) {
    gateway = url(address);
  }

  /**
   * Replaces the known gateways. The first configured one is always kept, since it may be the only
   * route through a NAT, or this host's own gateway.
   */
  void setGateways(List<String> addresses) {
    if (addresses.isEmpty()) return;
    Stream<URI> given = addresses.stream().map(GatewayConnector::url);
    gateways = Stream.concat(given, Stream.of(firstGateway)).distinct().toList();
  }

  List<String> addresses() {
    return gateways.stream().map(URI::getAuthority).toList();
  }

  /** Succeeds if the gateway's address accepts a TCP connection. */
  Future<?> probe(String address) {
    NetClient client =
        vertx.createNetClient(
            new NetClientOptions().setConnectTimeout((int) CONNECT_TIMEOUT.toMillis()));
    return client.connect(address(url(address))).eventually(client::close);
  }

  /** Explains why every call will fail, if the node's certificate has expired. */
  Optional<String> certificateError() {
    Instant expiry = Pem.expiry(credentials.current().certificate());
    if (expiry.isAfter(Instant.now())) return Optional.empty();
    return Optional.of(
        "this node's certificate expired at "
            + expiry
            + "; run `muster join` with a new token, and it keeps its name and its tasks");
  }

  @Override
  public String toString() {
    return gateway.getAuthority();
  }

  static <Q, A> Call<Q, A> call(
      Vertx vertx, URI gateway, HttpClientOptions options, ServiceMethod<A, Q> method) {
    GrpcClient client =
        GrpcClient.client(
            vertx, new GrpcClientOptions().setMaxMessageSize(MAX_MESSAGE_BYTES), options);
    return new Call<>(client.request(address(gateway), method), client::close);
  }

  private static SocketAddress address(URI gateway) {
    return SocketAddress.inetSocketAddress(
        gateway.getPort(), gateway.getHost().replaceAll("[\\[\\]]", ""));
  }

  /** For a caller that has a certificate. */
  static HttpClientOptions options(TlsCredentials credentials) {
    return options(credentials.trustManager(CertificateRole.MANAGER))
        .setKeyCertOptions(KeyCertOptions.wrap(credentials.keyManagers()));
  }

  /** For a caller that has no certificate yet. */
  static HttpClientOptions options(TrustManager trust) {
    return new HttpClientOptions()
        .setProtocolVersion(HttpVersion.HTTP_2)
        .setSsl(true)
        .setUseAlpn(true)
        .setTrustOptions(TrustOptions.wrap(trust))
        .setVerifyHost(false)
        .setSslHandshakeTimeout(HANDSHAKE_TIMEOUT.toSeconds())
        .setConnectTimeout((int) CONNECT_TIMEOUT.toMillis());
  }
}
