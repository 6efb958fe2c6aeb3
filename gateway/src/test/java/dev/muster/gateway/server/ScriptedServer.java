package dev.muster.gateway.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.gateway.leader.IncomingCall;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.LeaderRequirement;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.common.GrpcStatus;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The real API server on loopback, backed by an API implementation that the test scripts. */
final class ScriptedServer implements BeforeAllCallback, BeforeEachCallback, AfterAllCallback {
  static final String HOST = "127.0.0.1";

  record Received(CertificateIdentity caller, Message request) {}

  record Answer(int status, String type, String body) {}

  final List<Received> received = new CopyOnWriteArrayList<>();
  final MeterRegistry metrics = new SimpleMeterRegistry();

  /** How the last request would have been routed among several managers. */
  volatile LeaderRequirement requirement;

  private final CertificateAuthority authority = CertificateAuthority.create("test");
  private final Map<TlsCredentials, HttpClientAgent> clients = new HashMap<>();
  private final Map<CertificateRole, TlsCredentials> holders = new EnumMap<>(CertificateRole.class);
  private volatile Function<ResponseStream<Message>, Future<?>> script;
  private Vertx vertx;
  private ApiServer server;

  @Override
  @SuppressWarnings("unchecked") // Each outlet takes the messages that its test sends.
  public void beforeAll(ExtensionContext context) {
    vertx = Vertx.vertx();
    Api api =
        route ->
            new ApiHandler(
                requestType(route),
                request -> {
                  received.add(new Received(request.caller(), request.message()));
                  return script.apply((ResponseStream<Message>) request.response().orElse(null));
                });
    server =
        done(
            ApiServer.start(
                vertx,
                HOST,
                0,
                holder(CertificateRole.MANAGER),
                (request, handler) -> {
                  requirement = IncomingCall.of(request).requirement();
                  handler.run();
                },
                new RevocationEnforcer(vertx, shown -> Optional.empty()),
                api,
                new ApiMetrics(metrics),
                // Stands for a service that was mounted, but whose calls were never declared.
                grpc -> grpc.callHandler(call -> call.response().status(GrpcStatus.OK).end())));
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    received.clear();
    script(
        outlet ->
            Future.succeededFuture(outlet == null ? ChangeResponse.getDefaultInstance() : null));
  }

  @Override
  public void afterAll(ExtensionContext context) {
    done(vertx.close());
  }

  /** The outlet is null for a call that does not stream. */
  void script(Function<ResponseStream<Message>, Future<?>> script) {
    this.script = script;
  }

  int port() {
    return server.port();
  }

  TlsCredentials holder(CertificateRole role) {
    return holders.computeIfAbsent(role, key -> authority.issue(role, "tester", List.of(HOST)));
  }

  /** With null, a client that shows no certificate. */
  HttpClientAgent client(TlsCredentials shown) {
    return clients.computeIfAbsent(
        shown, key -> vertx.createHttpClient(options(shown, HttpVersion.HTTP_1_1)));
  }

  HttpClientAgent http2Client(TlsCredentials shown) {
    return vertx.createHttpClient(options(shown, HttpVersion.HTTP_2));
  }

  GrpcClient grpcClient(TlsCredentials shown) {
    return GrpcClient.client(vertx, options(shown, HttpVersion.HTTP_2));
  }

  Answer rest(String line, String body, String... headers) {
    return rest(holder(CertificateRole.ADMIN), line, Buffer.buffer(body), headers);
  }

  /** The line is a method and a URI, and the headers are names and values in turn. */
  Answer rest(TlsCredentials shown, String line, Buffer body, String... headers) {
    String[] words = line.split(" ", 2);
    return done(
        client(shown)
            .request(HttpMethod.valueOf(words[0]), words[1])
            .compose(
                request -> {
                  for (int i = 0; i < headers.length; i += 2)
                    request.putHeader(headers[i], headers[i + 1]);
                  return request.send(body).compose(ScriptedServer::whole);
                }));
  }

  Message onlyRequest() {
    assertThat(received).hasSize(1);
    return received.get(0).request();
  }

  static <T> T done(Future<T> future) {
    return future.toCompletionStage().toCompletableFuture().orTimeout(1, TimeUnit.MINUTES).join();
  }

  private static Future<Answer> whole(HttpClientResponse response) {
    return response
        .body()
        .map(
            body ->
                new Answer(
                    response.statusCode(), response.getHeader("Content-Type"), body.toString()));
  }

  private HttpClientOptions options(TlsCredentials shown, HttpVersion version) {
    var options =
        new HttpClientOptions()
            .setDefaultHost(HOST)
            .setDefaultPort(port())
            .setSsl(true)
            .setUseAlpn(true)
            .setProtocolVersion(version)
            .setTrustOptions(
                TrustOptions.wrap(
                    holder(CertificateRole.ADMIN).trustManager(CertificateRole.MANAGER)));
    return shown == null
        ? options
        : options.setKeyCertOptions(KeyCertOptions.wrap(shown.keyManagers()));
  }

  private static Message requestType(ApiRoute route) {
    try {
      return (Message)
          Class.forName(route.rpc().getInputType().getFullName())
              .getMethod("getDefaultInstance")
              .invoke(null);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
