package dev.muster.agent.docker;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.core.DefaultDockerClientConfig;
import com.github.dockerjava.core.DockerClientConfig;
import com.github.dockerjava.core.DockerClientImpl;
import com.github.dockerjava.core.RemoteApiVersion;
import com.github.dockerjava.transport.DockerHttpClient;
import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Response;
import com.github.dockerjava.zerodep.ZerodepDockerHttpClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The docker-java clients for one engine. They are thread-safe, and their calls block.
 *
 * <p>Nothing is sent before the first call, and no connection is kept between calls, so the engine
 * may be down at first, restart or be upgraded. A call that cannot reach the engine throws a {@link
 * RuntimeException} caused by an {@link IOException}. Calls have no deadline, since some are
 * streams: the caller sets one. On a Unix socket, interrupting a call ends it.
 */
public final class DockerConnection implements AutoCloseable {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
  private static final Pattern HOST = Pattern.compile("unix:///\\S+|tcp://\\S+:\\d{1,5}/?");

  private final String host;
  private final DockerClientConfig config;
  private final DockerHttpClient http;
  private final DockerClient client;

  private DockerConnection(String host, DockerClientConfig config) {
    this.host = host;
    this.config = config;
    this.http =
        new VersionNegotiatingClient(
            new ZerodepDockerHttpClient.Builder()
                .dockerHost(config.getDockerHost())
                .sslConfig(config.getSSLConfig())
                .connectionTimeout(CONNECT_TIMEOUT)
                .build());
    this.client = DockerClientImpl.getInstance(config, http);
  }

  /**
   * Prepares the clients. Over TCP, DOCKER_TLS_VERIFY and DOCKER_CERT_PATH apply as in Docker's own
   * client. The user's registry logins are not read.
   *
   * @param host as in DOCKER_HOST: "unix:///var/run/docker.sock" or "tcp://127.0.0.1:2375"
   * @throws IllegalArgumentException if it is neither
   */
  public static DockerConnection to(String host) {
    if (!HOST.matcher(host).matches()) {
      throw new IllegalArgumentException(
          "DOCKER_HOST must be unix:///PATH or tcp://HOST:PORT, not '" + host + "'");
    }
    var config = new DefaultDockerClientConfig.Builder().withDockerHost(host);
    Map<String, String> environment = System.getenv();
    if (host.startsWith("tcp:") && !environment.getOrDefault("DOCKER_TLS_VERIFY", "").isEmpty()) {
      String defaultCertPath = Path.of(System.getProperty("user.home"), ".docker").toString();
      config.withDockerTlsVerify(true);
      config.withDockerCertPath(environment.getOrDefault("DOCKER_CERT_PATH", defaultCertPath));
    }
    return new DockerConnection(host, config.build());
  }

  public String host() {
    return host;
  }

  RawEngineSocket openSocket() throws IOException {
    return RawEngineSocket.open(config.getDockerHost(), config.getSSLConfig(), CONNECT_TIMEOUT);
  }

  public DockerClient client() {
    return client;
  }

  /** For calls that {@link #client} lacks. Give paths without a version, as in "/info". */
  public DockerHttpClient http() {
    return http;
  }

  @Override
  public void close() {
    try {
      client.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Prefixes each request with the newest API version that both sides support. */
  private static final class VersionNegotiatingClient implements DockerHttpClient {
    private static final RemoteApiVersion NEWEST_KNOWN = RemoteApiVersion.create(1, 47);
    private static final Pattern VERSION = Pattern.compile("\\d{1,4}\\.\\d{1,4}");
    private static final int BAD_REQUEST = 400;

    private final DockerHttpClient transport;
    private volatile @Nullable String prefix;

    VersionNegotiatingClient(DockerHttpClient transport) {
      this.transport = transport;
    }

    @Override
    public Response execute(Request request) {
      String known = prefix;
      try {
        Response response = send(request, known == null ? negotiate() : known);
        // The engine may have been replaced by a release that rejects this version: renegotiate.
        if (response.getStatusCode() == BAD_REQUEST) prefix = null;
        return response;
      } catch (RuntimeException e) {
        prefix = null;
        throw e;
      }
    }

    private String negotiate() {
      Request ping = Request.builder().method(Request.Method.GET).path("/_ping").build();
      try (Response response = send(ping, "")) {
        String offered = response.getHeader("Api-Version");
        if (offered == null || !VERSION.matcher(offered).matches()) {
          throw new UncheckedIOException(
              new IOException(
                  "/_ping answered " + response.getStatusCode() + " without an API version"));
        }
        RemoteApiVersion engine = RemoteApiVersion.parseConfig(offered);
        String agreed =
            "/" + (engine.isGreater(NEWEST_KNOWN) ? NEWEST_KNOWN : engine).asWebPathPart();
        prefix = agreed;
        return agreed;
      }
    }

    private Response send(Request request, String version) {
      // Without this, the transport would reuse a connection broken by an engine restart.
      Map<String, String> headers = new HashMap<>(request.headers());
      headers.putIfAbsent("Connection", "close");
      return transport.execute(
          Request.builder().from(request).path(version + request.path()).headers(headers).build());
    }

    @Override
    public void close() throws IOException {
      transport.close();
    }
  }
}
