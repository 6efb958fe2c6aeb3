package dev.muster.gateway.server;

import dev.muster.gateway.api.Api;
import dev.muster.model.ApiException;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.CredentialSource;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.http.Http2Settings;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.net.JdkSSLEngineOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.OpenSSLEngineOptions;
import io.vertx.core.net.TrustOptions;
import io.vertx.grpc.server.GrpcServer;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves gRPC and REST on one TLS port. Handlers run on the context that started the server. */
public final class ApiServer {
  private static final Logger LOG = LoggerFactory.getLogger(ApiServer.class);

  /** An additional API on the same port. It must call {@link CallerAuthorizer} itself. */
  public interface ExtensionHandler extends Handler<HttpServerRequest> {
    boolean accepts(HttpServerRequest request);
  }

  /** Sees each call first, and runs the handler only if this gateway is to serve the call. */
  public interface RequestGate {

    void admit(HttpServerRequest request, Runnable handler);
  }

  private final HttpServer server;

  private ApiServer(HttpServer server) {
    this.server = server;
  }

  /**
   * Starts listening.
   *
   * @param port zero for any free port
   * @param extraServices mounts the agents' gRPC services, which must call {@link CallerAuthorizer}
   *     themselves
   */
  public static Future<ApiServer> start(
      Vertx vertx,
      String host,
      int port,
      CredentialSource credentials,
      RequestGate requestGate,
      RevocationEnforcer revocations,
      Api api,
      ApiMetrics metrics,
      Consumer<GrpcServer> extraServices,
      ExtensionHandler... extensions) {

    var grpc = new GrpcEndpoint(vertx, api, metrics, extraServices);
    var rest = new RestEndpoint(vertx, api, metrics);
    Handler<HttpServerRequest> localHandler =
        request -> {
          if (revocations.rejectIfRevoked(request, metrics)) return;
          for (ExtensionHandler extension : extensions) {
            if (!extension.accepts(request)) continue;
            extension.handle(request);
            return;
          }
          (GrpcEndpoint.accepts(request) ? grpc : rest).handle(request);
        };
    TlsCredentials atStart = credentials.current();
    return vertx
        .createHttpServer(options(atStart))
        .exceptionHandler(ApiServer::logConnectionFailure)
        .connectionHandler(
            connection -> connection.exceptionHandler(ApiServer::logConnectionFailure))
        .invalidRequestHandler(RestEndpoint::refuseMalformed)
        .requestHandler(
            request -> {
              revocations.track(request.connection());
              // Before the gate: a manager that forwards the call has the client's connection.
              if (GrpcEndpoint.relaysCommand(request))
                ClientPinger.watch(vertx, request, ServerLimits.PING_INTERVAL);
              requestGate.admit(request, () -> localHandler.handle(request));
            })
        .listen(port, host)
        .onSuccess(
            server -> {
              var unused = credentials.onChange(() -> updateTls(server, credentials.current()));
              if (!atStart.equals(credentials.current())) updateTls(server, credentials.current());
            })
        .map(ApiServer::new);
  }

  private static void updateTls(HttpServer server, TlsCredentials credentials) {
    server
        .updateSSLOptions(options(credentials).getSslOptions(), true)
        .onFailure(e -> LOG.error("The gateway keeps its old certificate", e));
  }

  public int port() {
    return server.actualPort();
  }

  /** Closes every connection at once. Clients resume the streams that this interrupts. */
  public Future<Void> close() {
    return server.close();
  }

  private static HttpServerOptions options(TlsCredentials credentials) {
    return new HttpServerOptions()
        .setSsl(true)
        // The JDK's TLS handshakes are too slow for a large cluster to reconnect in time.
        .setSslEngineOptions(
            OpenSSLEngineOptions.isAvailable()
                ? new OpenSSLEngineOptions()
                : new JdkSSLEngineOptions())
        .setUseAlpn(true)
        .setKeyCertOptions(KeyCertOptions.wrap(credentials.keyManagers()))
        .setTrustOptions(TrustOptions.wrap(credentials.trustManager(CertificateRole.values())))
        // A certificate is optional here, so that a caller without one gets a clear error.
        .setClientAuth(ClientAuth.REQUEST)
        .setTcpKeepAlive(true)
        .setMaxInitialLineLength(ServerLimits.MAX_URI_BYTES)
        .setInitialSettings(
            new Http2Settings()
                .setMaxConcurrentStreams(ServerLimits.MAX_STREAMS)
                .setMaxHeaderListSize(ServerLimits.MAX_URI_BYTES));
  }

  public static void logConnectionFailure(Throwable cause) {
    LOG.debug("A connection failed: {}", cause.toString());
  }

  /** Rejects a call before it reaches an API, in a form that gRPC, REST and Docker clients read. */
  public static void refuse(HttpServerRequest request, ApiException refusal) {
    HttpServerResponse response = request.response();
    if (response.closed() || response.headWritten()) return;
    if (!request.isEnded()) request.handler(ignored -> {}).resume();
    if (GrpcEndpoint.accepts(request)) GrpcResponseWriter.refuse(response, refusal.toError());
    else RestResponseWriter.refuse(response, refusal.toError());
  }
}
