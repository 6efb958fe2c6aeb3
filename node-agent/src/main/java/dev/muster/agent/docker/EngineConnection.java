package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.hasStatus;
import static dev.muster.agent.engine.EngineException.refused;
import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_MULT_CHOICE;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.core.DefaultDockerClientConfig;
import com.github.dockerjava.core.DockerClientConfig;
import com.github.dockerjava.core.DockerClientImpl;
import com.github.dockerjava.core.RemoteApiVersion;
import com.github.dockerjava.transport.DockerHttpClient;
import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import com.github.dockerjava.zerodep.ZerodepDockerHttpClient;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The connection to one engine. Every request goes through it: docker-java's commands, plain JSON
 * requests for what docker-java's model covers only in part, and exec's upgraded socket. It is
 * thread-safe, and a failed request throws an {@link EngineException}.
 *
 * <p>Requests block, so callers make them through a {@link BlockingCallExecutor}, which sets the
 * deadlines. Nothing is sent before the first request, and no socket is kept between requests, so
 * the engine may be down at first, restart or be upgraded.
 */
public final class EngineConnection implements DockerHttpClient {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_RESPONSE_BYTES = 64 << 20;
  private static final RemoteApiVersion NEWEST_KNOWN = RemoteApiVersion.create(1, 47);
  private static final Pattern HOST = Pattern.compile("unix:///\\S+|tcp://\\S+:\\d{1,5}/?");

  private final String host;
  private final DockerClientConfig config;
  private final DockerHttpClient transport;
  private final DockerClient commands;

  /** The newest API version that both sides support, as a path prefix. Null until negotiated. */
  private volatile @Nullable String versionPrefix;

  private EngineConnection(String host, DockerClientConfig config) {
    this.host = host;
    this.config = config;
    transport =
        new ZerodepDockerHttpClient.Builder()
            .dockerHost(config.getDockerHost())
            .sslConfig(config.getSSLConfig())
            .connectionTimeout(CONNECT_TIMEOUT)
            .build();
    commands = DockerClientImpl.getInstance(config, this);
  }

  /**
   * Prepares the connection. Over TCP, DOCKER_TLS_VERIFY and DOCKER_CERT_PATH apply as in Docker's
   * own client. The user's registry logins are not read.
   *
   * @param host as in DOCKER_HOST: "unix:///var/run/docker.sock" or "tcp://127.0.0.1:2375"
   * @throws IllegalArgumentException if it is neither
   */
  public static EngineConnection to(String host) {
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
    return new EngineConnection(host, config.build());
  }

  public String host() {
    return host;
  }

  /** Whether the engine's address is on this host. */
  public boolean isLocal() {
    return host.matches("unix:.*|tcp://(127\\.|localhost:).*");
  }

  /** docker-java's commands. Their requests go through {@link #execute} too. */
  DockerClient commands() {
    return commands;
  }

  public JsonObject get(String path) {
    return new JsonObject(send(request(Method.GET, path)));
  }

  /** Empty if the engine answers "not found". */
  public Optional<JsonObject> find(String path) {
    try {
      return Optional.of(get(path));
    } catch (EngineException error) {
      if (error.status() == HTTP_NOT_FOUND) return Optional.empty();
      throw error;
    }
  }

  /** Cheaper than docker-java's list commands, whose model parses each item three times. */
  public Stream<JsonObject> list(String path) {
    return new JsonArray(send(request(Method.GET, path))).stream().map(JsonObject.class::cast);
  }

  @CanIgnoreReturnValue
  public String post(String path, JsonObject body) {
    return send(
        request(Method.POST, path)
            .putHeader("Content-Type", "application/json")
            .bodyBytes(body.toBuffer().getBytes()));
  }

  /** Blocks until the whole response has arrived, and returns its body. */
  @CanIgnoreReturnValue
  public String send(Request.Builder request) {
    return readAndClose(execute(request.build()));
  }

  /** Returns a successful response, which the caller must close. */
  @Override
  public Response execute(Request request) {
    Response response;
    try {
      String known = versionPrefix;
      response = transmit(request, known == null ? negotiateVersion() : known);
    } catch (RuntimeException failure) {
      versionPrefix = null;
      throw translate(failure);
    }
    int status = response.getStatusCode();
    if (status < HTTP_MULT_CHOICE) return response;
    // The engine may have been replaced by a release that rejects this version: renegotiate.
    if (status == HTTP_BAD_REQUEST) versionPrefix = null;
    throw new EngineException(
        EngineError.Kind.REFUSED,
        status,
        errorMessage(status, readAndClose(response).strip()),
        null);
  }

  /**
   * Posts a request after which the socket carries a command's input and output, not HTTP.
   *
   * @param onOpen gets the socket before anything is sent, and must see that it is closed
   */
  void upgrade(String path, String json, Consumer<RawEngineSocket> onOpen) throws IOException {
    var socket =
        RawEngineSocket.open(config.getDockerHost(), config.getSSLConfig(), CONNECT_TIMEOUT);
    onOpen.accept(socket);
    List<String> lines =
        List.of(
            "POST " + path + " HTTP/1.1",
            "Host: localhost",
            "Connection: Upgrade",
            "Upgrade: tcp",
            "Content-Type: application/json",
            "Content-Length: " + json.length(),
            "",
            json);
    socket.write(String.join("\r\n", lines).getBytes(UTF_8));
    String status = readHead(socket).get(0);
    if (!status.matches("HTTP/1\\.\\d (101|200) .*"))
      throw refused("the engine answered " + status);
  }

  /** One header of the answer to a HEAD request, which docker-java cannot send. Empty on a 404. */
  Optional<String> head(String path, String header) throws IOException {
    try (var socket =
        RawEngineSocket.open(config.getDockerHost(), config.getSSLConfig(), CONNECT_TIMEOUT)) {
      socket.write(("HEAD " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n").getBytes(UTF_8));
      List<String> lines = readHead(socket);
      if (lines.get(0).matches("HTTP/1\\.\\d 404 .*")) return Optional.empty();
      String prefix = header + ":";
      return Optional.of(
          lines.stream()
              .filter(line -> line.regionMatches(true, 0, prefix, 0, prefix.length()))
              .map(line -> line.substring(prefix.length()).strip())
              .findFirst()
              .orElseThrow(() -> refused("the engine answered " + lines.get(0))));
    }
  }

  /** Reads the status line and the headers byte by byte, so as not to consume what follows. */
  private static List<String> readHead(RawEngineSocket socket) throws IOException {
    InputStream in = socket.in();
    var head = new StringBuilder();
    while (head.indexOf("\r\n\r\n") < 0) {
      int next = in.read();
      if (next < 0) throw new EOFException("it hung up");
      head.append((char) next);
    }
    return head.toString().lines().toList();
  }

  @Override
  public void close() {
    try {
      transport.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Begins a request. Give the path without a version, as in "/info". */
  public static Request.Builder request(Method method, String path) {
    return Request.builder().method(method).path(path);
  }

  /** Escapes text for use in a URL's path or query. */
  public static String escape(String text) {
    return URLEncoder.encode(text, UTF_8)
        .replace("+", "%20")
        .replace("%2F", "/")
        .replace("%3A", ":")
        .replace("%40", "@");
  }

  /** Makes a request, and takes an error response with one of these statuses for success. */
  public static void ignoreStatus(Runnable request, int... statuses) {
    try {
      request.run();
    } catch (EngineException error) {
      if (!hasStatus(error, statuses)) throw error;
    }
  }

  /** Turns a failure that an I/O error caused into NO_ANSWER. */
  RuntimeException translate(Exception failure) {
    if (failure instanceof EngineException known) return known;
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (!(cause instanceof IOException)) continue;
      String reason = requireNonNullElse(cause.getMessage(), cause.toString());
      return new EngineException(
          EngineError.Kind.NO_ANSWER, 0, "cannot reach " + host + ": " + reason, cause);
    }
    return failure instanceof RuntimeException unchecked ? unchecked : refused(failure.toString());
  }

  private static String errorMessage(int status, String body) {
    try {
      return new JsonObject(body).getString("message", body).strip();
    } catch (DecodeException plainText) {
      return body.isEmpty() ? "the engine answered " + status : body;
    }
  }

  private String readAndClose(Response response) {
    try (response) {
      return new String(response.getBody().readNBytes(MAX_RESPONSE_BYTES), UTF_8);
    } catch (IOException broken) {
      throw translate(broken);
    }
  }

  private String negotiateVersion() {
    try (Response response = transmit(request(Method.GET, "/_ping").build(), "")) {
      String offered = response.getHeader("Api-Version");
      if (offered == null || !offered.matches("\\d{1,4}\\.\\d{1,4}"))
        throw translate(
            new IOException(
                "/_ping answered " + response.getStatusCode() + " without an API version"));
      RemoteApiVersion engine = RemoteApiVersion.parseConfig(offered);
      String agreed =
          "/" + (engine.isGreater(NEWEST_KNOWN) ? NEWEST_KNOWN : engine).asWebPathPart();
      versionPrefix = agreed;
      return agreed;
    }
  }

  private Response transmit(Request request, String prefix) {
    // Without this, the transport would reuse a connection broken by an engine restart.
    Map<String, String> headers = new HashMap<>(request.headers());
    headers.putIfAbsent("Connection", "close");
    return transport.execute(
        Request.builder().from(request).path(prefix + request.path()).headers(headers).build());
  }
}
