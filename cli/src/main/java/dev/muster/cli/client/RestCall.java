package dev.muster.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.muster.api.v1.ApiError;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.MusterHeaders;
import dev.muster.rest.RestJson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.Proxy;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;

/** One REST request to one gateway, on its own connection. The request is never sent twice. */
final class RestCall {
  /**
   * The read timeout of a stream. It exceeds the time that a gateway waits for a leader before
   * starting the stream; after that, the gateway sends keep-alives.
   */
  private static final Duration STREAM_READ_TIMEOUT = Duration.ofSeconds(15);

  private final URI gateway;
  private final ApiRoute route;
  private final byte[] body;
  private final HttpsURLConnection connection;

  RestCall(
      URI gateway,
      SSLSocketFactory socketFactory,
      ApiRoute route,
      Message request,
      Duration readTimeout)
      throws IOException {
    this.gateway = gateway;
    this.route = route;
    body = (route.hasBody() ? RestJson.print(request) : "").getBytes(UTF_8);
    connection = open(gateway, route.uri(request), route.method(), socketFactory);
    boolean streams = route.rpc().isServerStreaming();
    if (streams) connection.setRequestProperty(MusterHeaders.KEEP_ALIVE, "1");
    connection.setReadTimeout((int) (streams ? STREAM_READ_TIMEOUT : readTimeout).toMillis());
    if (!route.method().equals("GET")) {
      connection.setRequestProperty("Content-Type", "application/json");
      connection.setDoOutput(true);
      // In any other mode, the JDK silently resends a request whose response was lost.
      connection.setFixedLengthStreamingMode(body.length);
    }
  }

  /** Sets up a connection for one request, and does not connect yet. */
  static HttpsURLConnection open(
      URI gateway, String path, String method, SSLSocketFactory socketFactory) throws IOException {
    URI url = URI.create("https://" + gateway.getRawAuthority() + path);
    // Without a default factory, the JDK creates one and loads every public CA certificate for it.
    HttpsURLConnection.setDefaultSSLSocketFactory(socketFactory);
    var connection = (HttpsURLConnection) url.toURL().openConnection(Proxy.NO_PROXY);
    connection.setSSLSocketFactory(socketFactory);
    // The socket factory trusts only this cluster's managers, so the host name does not matter.
    connection.setHostnameVerifier((host, session) -> true);
    connection.setInstanceFollowRedirects(false);
    connection.setRequestMethod(method);
    connection.setRequestProperty("Connection", "close");
    return connection;
  }

  URI gateway() {
    return gateway;
  }

  /** Asks the gateway to reject the request rather than give a stale answer. */
  RestCall currentOnly() {
    connection.setRequestProperty(MusterHeaders.CURRENT_ONLY, "1");
    return this;
  }

  /** Asks a gateway from before this restore to reject the request. */
  void requireGeneration(String generation) {
    connection.setRequestProperty(MusterHeaders.GENERATION, generation);
  }

  /** Opens the connection without sending the request. This has no timeout. */
  void connect() throws IOException {
    connection.connect();
  }

  /** Sends the request, and passes each response message to {@code each} as it arrives. */
  <A extends Message> void exchange(A type, BiConsumer<String, String> headers, Consumer<A> each)
      throws IOException {
    try {
      if (connection.getDoOutput()) {
        try (OutputStream out = connection.getOutputStream()) {
          out.write(body);
        }
      }
      if (connection.getResponseCode() != HttpsURLConnection.HTTP_OK) throw readErrorResponse();
      for (String name :
          List.of(
              MusterHeaders.GATEWAYS,
              MusterHeaders.STALE,
              MusterHeaders.GENERATION,
              MusterHeaders.AUTHORITIES))
        Optional.ofNullable(connection.getHeaderField(name))
            .ifPresent(value -> headers.accept(name, value));
      var lines = new BufferedReader(new InputStreamReader(connection.getInputStream(), UTF_8));
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        // A read ignores interrupts. A stream's keep-alives bring it here each second.
        if (Thread.currentThread().isInterrupted()) throw new CancellationException();
        if (line.isEmpty()) continue;
        Optional<ApiError> error = RestJson.parseErrorLine(line);
        if (error.isPresent()) throw new GatewayErrorException(route, error.get());
        each.accept(RestJson.read(line, type));
      }
    } finally {
      connection.disconnect();
    }
  }

  private GatewayErrorException readErrorResponse() throws IOException {
    if (connection.getResponseCode() == HttpsURLConnection.HTTP_UNAUTHORIZED) {
      // The JDK discards the response body for this status.
      String message =
          "the gateway does not accept this credential: it was revoked, or is newer than the ledger. Ask an admin for a new one, or on a manager run `muster access recover`.";
      return new GatewayErrorException(
          route, ApiError.newBuilder().setCode("UNAUTHENTICATED").setMessage(message).build());
    }
    String fallbackMessage =
        "it answered with status " + connection.getResponseCode() + " and no reason";
    InputStream errorBody = connection.getErrorStream();
    if (errorBody == null) throw new IOException(fallbackMessage);
    try {
      String json = new String(errorBody.readAllBytes(), UTF_8);
      return new GatewayErrorException(route, RestJson.read(json, ApiError.getDefaultInstance()));
    } catch (InvalidProtocolBufferException e) {
      throw new IOException(fallbackMessage, e);
    }
  }
}
