package dev.muster.net;

import io.netty.channel.ConnectTimeoutException;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.NetSocket;
import java.net.ConnectException;
import java.time.Duration;

/** Finds out whether a host's kernel answers, by opening a connection and sending nothing. */
public final class TcpProbe {
  private final NetClient client;

  /** It is closed with the verticle that makes it. */
  public TcpProbe(Vertx vertx, Duration patience) {
    client =
        vertx.createNetClient(new NetClientOptions().setConnectTimeout((int) patience.toMillis()));
  }

  /** A refusal is an answer too, so nothing has to listen there. Never fails. */
  public Future<Boolean> answers(String address, int port) {
    return client
        .connect(port, address)
        .onSuccess(NetSocket::close)
        .map(true)
        .otherwise(
            cause ->
                cause instanceof ConnectException && !(cause instanceof ConnectTimeoutException));
  }
}
