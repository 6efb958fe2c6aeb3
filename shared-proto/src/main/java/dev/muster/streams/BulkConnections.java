package dev.muster.streams;

import io.vertx.core.http.Http2Settings;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.net.OpenSSLEngineOptions;

/** Tunes the connections that carry images and volumes. */
public final class BulkConnections {
  /** With HTTP/2's default window, a sender would wait for a round trip after every 64 KiB. */
  private static final int WINDOW_BYTES = 2 << 20;

  private BulkConnections() {}

  /**
   * A client's options, with the window and with native TLS if that loads. Muster runs without the
   * optimising compiler, and Java's own ciphers then do not use the processor's AES instructions.
   */
  public static HttpClientOptions tune(HttpClientOptions given) {
    var options = new HttpClientOptions(given).setHttp2ConnectionWindowSize(WINDOW_BYTES);
    options.setInitialSettings(widened(given.getInitialSettings()));
    return OpenSSLEngineOptions.isAvailable()
        ? options.setSslEngineOptions(new OpenSSLEngineOptions())
        : options;
  }

  /** For a server, once it knows that the connection carries such a call. */
  public static void widenWindow(HttpConnection connection) {
    connection.setWindowSize(WINDOW_BYTES);
    connection.updateSettings(widened(connection.settings()));
  }

  private static Http2Settings widened(Http2Settings settings) {
    return new Http2Settings(settings).setInitialWindowSize(WINDOW_BYTES);
  }
}
