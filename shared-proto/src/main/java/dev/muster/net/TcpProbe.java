package dev.muster.net;

import io.netty.channel.ConnectTimeoutException;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.NetSocket;
import java.net.ConnectException;
import java.time.Duration;

/** Checks whether a host is up, by opening a TCP connection and sending nothing. */
public final class TcpProbe {
  private final NetClient client;

  /** The probe is closed together with the verticle that creates it. */
  public TcpProbe(Vertx vertx, Duration timeout) {
    client =
        vertx.createNetClient(new NetClientOptions().setConnectTimeout((int) timeout.toMillis()));
  }

  /** A refused connection also shows that the host is up, so nothing has to listen. Never fails. */
  public Future<Boolean> isReachable(String address, int port) {
    return client
        .connect(port, address)
        .onSuccess(NetSocket::close)
        .map(true)
        .otherwise(
            cause ->
                cause instanceof ConnectException && !(cause instanceof ConnectTimeoutException));
  }
}
