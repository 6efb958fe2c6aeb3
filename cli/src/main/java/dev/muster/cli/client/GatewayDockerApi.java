package dev.muster.cli.client;

import com.google.protobuf.ByteString;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.ExitCode;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import javax.net.ssl.HttpsURLConnection;

/** Docker's API as a gateway serves it on its TLS port. A request is never sent twice. */
public record GatewayDockerApi(CommandEnvironment environment, GatewayClient gateway)
    implements DockerApiClient {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

  @Override
  public Reply send(String method, String path, Map<String, String> headers, ByteString body) {
    ClientConfig config = ClientConfig.read(environment);
    URI address = gateway.gatewaysWithQuorum(config).get(0);
    try {
      HttpsURLConnection connection =
          RestCall.open(
              address, path, method, config.credentials().contextForManagers().getSocketFactory());
      try {
        connection.setConnectTimeout((int) CONNECT_TIMEOUT.toMillis());
        connection.setReadTimeout((int) GatewayClient.CHANGE_TIMEOUT.toMillis());
        headers.forEach(connection::setRequestProperty);
        return exchange(connection, body);
      } finally {
        connection.disconnect();
      }
    } catch (IOException e) {
      throw new GatewayUnreachableException(ExitCode.UNREACHABLE, address + ": " + e.getMessage());
    }
  }

  private static Reply exchange(HttpsURLConnection connection, ByteString body) throws IOException {
    if (!body.isEmpty()) {
      connection.setDoOutput(true);
      connection.setFixedLengthStreamingMode(body.size());
      try (OutputStream out = connection.getOutputStream()) {
        body.writeTo(out);
      }
    }
    int status = connection.getResponseCode();
    InputStream answer =
        status < HttpsURLConnection.HTTP_BAD_REQUEST
            ? connection.getInputStream()
            : connection.getErrorStream();
    return new Reply(
        status,
        answer == null ? ByteString.copyFromUtf8("status " + status) : ByteString.readFrom(answer));
  }
}
