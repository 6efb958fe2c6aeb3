package dev.muster.state.hazelcast;

import dev.muster.trust.CertificateRole;
import dev.muster.trust.CredentialSource;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.NetServer;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.net.TCPSSLOptions;
import io.vertx.core.net.TrustOptions;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One end of a mutual-TLS tunnel between managers. It carries Hazelcast's traffic, since
 * Hazelcast's free edition has no TLS.
 */
public final class TlsTunnel {
  private static final Logger LOG = LoggerFactory.getLogger(TlsTunnel.class);
  // Spans several of Hazelcast's heartbeats, which flow in both directions.
  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(15);
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);

  private final NetServer server;
  private final NetClient client;
  private final String targetHost;
  private final IntSupplier targetPort;
  private final CredentialSource credentials;
  private final Set<NetSocket> peers = ConcurrentHashMap.newKeySet();
  private volatile Runnable stopFollowing = () -> {};

  private TlsTunnel(
      Vertx vertx,
      CredentialSource credentials,
      NetServerOptions in,
      NetClientOptions out,
      String targetHost,
      IntSupplier targetPort) {
    this.server =
        vertx
            .createNetServer(in)
            .connectHandler(this::forward)
            .exceptionHandler(TlsTunnel::logDropped);
    this.client = vertx.createNetClient(out.setConnectTimeout((int) CONNECT_TIMEOUT.toMillis()));
    this.targetHost = targetHost;
    this.targetPort = targetPort;
    this.credentials = credentials;
  }

  /**
   * Opens the server end, which forwards other managers' connections to the local Hazelcast member.
   */
  public static Future<TlsTunnel> openServerEnd(
      Vertx vertx, CredentialSource credentials, String host, int port, IntSupplier hazelcastPort) {
    Supplier<NetServerOptions> in =
        () -> secure(new NetServerOptions(), credentials).setClientAuth(ClientAuth.REQUIRED);
    var tunnel =
        new TlsTunnel(
            vertx,
            credentials,
            in.get(),
            new NetClientOptions(),
            localAddress(credentials),
            hazelcastPort);
    return tunnel.listen(
        host, port, () -> tunnel.server.updateSSLOptions(in.get().getSslOptions(), true));
  }

  /** Opens the client end: a loopback port that forwards to another manager's server end. */
  public static Future<TlsTunnel> openClientEnd(
      Vertx vertx, CredentialSource credentials, String host, int port) {
    var local = SocketAddress.inetSocketAddress(0, localAddress(credentials));
    return openClientEnd(vertx, credentials, local, host, port);
  }

  static Future<TlsTunnel> openClientEnd(
      Vertx vertx, CredentialSource credentials, SocketAddress local, String host, int port) {
    Supplier<NetClientOptions> out =
        () -> secure(new NetClientOptions(), credentials).setHostnameVerificationAlgorithm("");
    var tunnel =
        new TlsTunnel(vertx, credentials, new NetServerOptions(), out.get(), host, () -> port);
    return tunnel.listen(
        local.host(),
        local.port(),
        () -> tunnel.client.updateSSLOptions(out.get().getSslOptions(), true));
  }

  public int port() {
    return server.actualPort();
  }

  /** Succeeds if the remote end answers and its certificate is trusted. */
  public Future<Void> probe() {
    return connect().compose(NetSocket::close);
  }

  public Future<Void> close() {
    stopFollowing.run();
    return Future.join(server.close(), client.close()).mapEmpty();
  }

  private Future<TlsTunnel> listen(String host, int port, Supplier<Future<?>> updateTls) {
    TlsCredentials atStart = credentials.current();
    Runnable follow =
        () -> {
          updateTls
              .get()
              .onFailure(e -> LOG.error("The state tunnel keeps its old certificate", e));
          peers.forEach(this::closeUnlessTrusted);
        };
    return server
        .listen(port, host)
        .onSuccess(
            listening -> {
              stopFollowing = credentials.onChange(follow);
              if (!atStart.equals(credentials.current())) follow.run();
            })
        .map(this)
        .recover(
            failure -> {
              String message = "the state tunnel cannot listen on %s:%d: %s";
              var error =
                  new IOException(message.formatted(host, port, failure.getMessage()), failure);
              return close().transform(closed -> Future.failedFuture(error));
            });
  }

  private void forward(NetSocket local) {
    local.pause().exceptionHandler(TlsTunnel::logDropped);
    Future<NetSocket> connecting = connect();
    local.closeHandler(closed -> connecting.onSuccess(NetSocket::close));
    connecting
        .compose(
            remote -> {
              NetSocket peer = local.isSsl() ? local : remote;
              peers.add(peer);
              closeUnlessTrusted(peer);
              return Future.any(local.pipeTo(remote), remote.pipeTo(local))
                  .andThen(ended -> peers.remove(peer))
                  .eventually(remote::close);
            })
        .onFailure(TlsTunnel::logDropped)
        .eventually(local::close);
  }

  /** TLS checks a peer only when it connects, and its authority may be retired later. */
  private void closeUnlessTrusted(NetSocket peer) {
    try {
      if (credentials.current().trusts((X509Certificate) peer.peerCertificates().get(0))) return;
    } catch (SSLPeerUnverifiedException e) {
      logDropped(e);
    }
    peer.close();
  }

  private Future<NetSocket> connect() {
    int port = targetPort.getAsInt();
    return port == 0
        ? Future.failedFuture("there is no member yet")
        : client.connect(port, targetHost);
  }

  private static String localAddress(CredentialSource credentials) {
    return new HazelcastLoopbackAddresses(credentials.current().identity().cluster()).local();
  }

  private static <T extends TCPSSLOptions> T secure(T options, CredentialSource source) {
    TlsCredentials credentials = source.current();
    options
        .setSsl(true)
        .setEnabledSecureTransportProtocols(Set.of("TLSv1.3"))
        .setKeyCertOptions(KeyCertOptions.wrap(credentials.keyManagers()))
        .setTrustOptions(TrustOptions.wrap(credentials.trustManager(CertificateRole.MANAGER)))
        .setTcpKeepAlive(true)
        .setReadIdleTimeout((int) IDLE_TIMEOUT.toSeconds());
    return options;
  }

  private static void logDropped(Throwable cause) {
    LOG.debug("A connection through the state tunnel ended: {}", cause.toString());
  }
}
