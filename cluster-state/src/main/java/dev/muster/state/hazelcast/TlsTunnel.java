package dev.muster.state.hazelcast;

import dev.muster.trust.CertificateRole;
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
import java.time.Duration;
import java.util.Set;
import java.util.function.IntSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One end of a mutual-TLS tunnel between managers. It carries Hazelcast's traffic, since Hazelcast's free edition has no TLS.
 */
public final class TlsTunnel {
  private static final Logger LOG = LoggerFactory.getLogger(TlsTunnel.class);
  // Spans several of Hazelcast's heartbeats, which flow in both directions.
  private static final Duration SILENCE = Duration.ofSeconds(15);
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);

  private final NetServer server;
  private final NetClient client;
  private final String targetHost;
  private final IntSupplier targetPort;

  private TlsTunnel(
      Vertx vertx,
      NetServerOptions in,
      NetClientOptions out,
      String targetHost,
      IntSupplier targetPort) {
    this.server =
        vertx
            .createNetServer(in)
            .connectHandler(this::forward)
            .exceptionHandler(TlsTunnel::dropped);
    this.client = vertx.createNetClient(out.setConnectTimeout((int) CONNECT_TIMEOUT.toMillis()));
    this.targetHost = targetHost;
    this.targetPort = targetPort;
  }

  /**
   * Opens the server end, which forwards other managers' connections to the local Hazelcast member.
   */
  public static Future<TlsTunnel> exit(
      Vertx vertx, TlsCredentials manager, String host, int port, IntSupplier hazelcastPort) {
    NetServerOptions in =
        secure(new NetServerOptions(), manager).setClientAuth(ClientAuth.REQUIRED);
    return new TlsTunnel(vertx, in, new NetClientOptions(), own(manager), hazelcastPort)
        .listen(host, port);
  }

  /**
   * Opens the client end: a loopback port that forwards to another manager's server end.
   */
  public static Future<TlsTunnel> entrance(
      Vertx vertx, TlsCredentials manager, String host, int port) {
    return entrance(vertx, manager, SocketAddress.inetSocketAddress(0, own(manager)), host, port);
  }

  static Future<TlsTunnel> entrance(
      Vertx vertx, TlsCredentials manager, SocketAddress near, String host, int port) {
    NetClientOptions out =
        secure(new NetClientOptions(), manager).setHostnameVerificationAlgorithm("");
    return new TlsTunnel(vertx, new NetServerOptions(), out, host, () -> port)
        .listen(near.host(), near.port());
  }

  public int port() {
    return server.actualPort();
  }

  /**
   * Succeeds if the remote end answers and its certificate is trusted.
   */
  public Future<Void> probe() {
    return connect().compose(NetSocket::close);
  }

  public Future<Void> close() {
    return Future.join(server.close(), client.close()).mapEmpty();
  }

  private Future<TlsTunnel> listen(String host, int port) {
    return server
        .listen(port, host)
        .map(this)
        .recover(
            failure -> {
              String message =
                  "the state tunnel cannot listen on "
                      + host
                      + ":"
                      + port
                      + ": "
                      + failure.getMessage();
              return close()
                  .transform(closed -> Future.failedFuture(new IOException(message, failure)));
            });
  }

  private void forward(NetSocket near) {
    near.pause().exceptionHandler(TlsTunnel::dropped);
    Future<NetSocket> connecting = connect();
    near.closeHandler(closed -> connecting.onSuccess(NetSocket::close));
    connecting
        .compose(far -> Future.any(near.pipeTo(far), far.pipeTo(near)).eventually(far::close))
        .onFailure(TlsTunnel::dropped)
        .eventually(near::close);
  }

  private Future<NetSocket> connect() {
    int port = targetPort.getAsInt();
    return port == 0
        ? Future.failedFuture("there is no member yet")
        : client.connect(port, targetHost);
  }

  private static String own(TlsCredentials manager) {
    return new LoopbackAddresses(manager.identity().cluster()).own();
  }

  private static <T extends TCPSSLOptions> T secure(T options, TlsCredentials manager) {
    options
        .setSsl(true)
        .setEnabledSecureTransportProtocols(Set.of("TLSv1.3"))
        .setKeyCertOptions(KeyCertOptions.wrap(manager.keyManagers()))
        .setTrustOptions(TrustOptions.wrap(manager.trusting(CertificateRole.MANAGER)))
        .setTcpKeepAlive(true)
        .setReadIdleTimeout((int) SILENCE.toSeconds());
    return options;
  }

  private static void dropped(Throwable cause) {
    LOG.debug("A connection through the state tunnel ended: {}", cause.toString());
  }
}
