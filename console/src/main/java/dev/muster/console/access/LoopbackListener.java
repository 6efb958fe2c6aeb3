package dev.muster.console.access;

import com.google.common.base.Throwables;
import com.google.common.net.InetAddresses;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.Future;
import io.vertx.core.http.HttpServer;
import java.io.IOException;
import java.net.NetworkInterface;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** Chooses the console's origin, and holds its port on each address that the name leads to. */
public final class LoopbackListener {
  private static final String IPV4 = "127.0.0.1";
  private static final String IPV6 = "::1";
  private static final int MAX_FREE_PORTS_TRIED = 10;

  private LoopbackListener() {}

  /**
   * A name that no page has had before. Another local user who once held the port could have left a
   * service worker behind under a known name, and that would see the link.
   *
   * <p>Safari resolves no name below localhost. So on a Mac, a random port has to do, if it is one.
   */
  public static String hostName(String system, int port) {
    if (system.startsWith("Mac") && port == 0) return IPV4;
    return "muster-" + HexFormat.of().toHexDigits(new SecureRandom().nextLong()) + ".localhost";
  }

  /**
   * Listens on this port, or on any free one for zero, and returns it. A browser tries IPv6 first,
   * so another user's server on the same port there would be taken for the console.
   */
  public static int listen(Supplier<HttpServer> servers, int port) throws IOException {
    boolean hasIpv6 = NetworkInterface.getByInetAddress(InetAddresses.forString(IPV6)) != null;
    for (int tried = 1; ; tried++) {
      HttpServer first = await(servers.get().listen(port, IPV4));
      try {
        if (hasIpv6) await(servers.get().listen(first.actualPort(), IPV6));
        return first.actualPort();
      } catch (IOException taken) {
        await(first.close().map(first));
        if (port != 0 || tried == MAX_FREE_PORTS_TRIED) throw taken;
      }
    }
  }

  @CanIgnoreReturnValue
  private static HttpServer await(Future<HttpServer> step) throws IOException {
    try {
      return step.toCompletionStage().toCompletableFuture().join();
    } catch (CompletionException e) {
      throw new IOException(Throwables.getRootCause(e).getMessage(), e);
    }
  }
}
