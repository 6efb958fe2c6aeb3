package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.gateway.Gateway;
import dev.muster.gateway.GatewayConfig;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
import dev.muster.rules.Subnet;
import dev.muster.state.LedgerReplica;
import dev.muster.state.LocalStateHost;
import dev.muster.state.StateEndpoint;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Keyring;
import dev.muster.trust.ManagerKeyStore;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.net.TrustOptions;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A real gateway with Docker's API and its sockets. It has no nodes and no scheduler. */
final class LoopbackGateway implements AutoCloseable {
  private static final String LOOPBACK = "127.0.0.1";

  /** Over gRPC, the status is the gRPC code. */
  record Answer(int status, String body) {}

  /** One holder of a certificate, or one socket. */
  record Caller(HttpClientAgent http, SocketAddress server) {
    /** The line is a method and a URI. A body that begins with a brace and a quote is JSON. */
    Answer send(String line, String body) {
      String[] words = line.split(" ", 2);
      String type = body.matches("(?s)\\{[\"}].*") ? "application/json" : "text/plain";
      return exchange(HttpMethod.valueOf(words[0]), words[1], type, Buffer.buffer(body));
    }

    Answer rest(ApiRoute route, Message request) {
      return send(
          route.method() + " " + route.uri(request),
          route.hasBody() ? RestJson.print(request) : "");
    }

    Answer grpc(ApiRoute route, Message request) {
      byte[] bytes = request.toByteArray();
      Buffer frame = Buffer.buffer(new byte[1]).appendInt(bytes.length).appendBytes(bytes);
      String path = "/" + ApiRoute.service().getFullName() + "/" + route.rpc().getName();
      return exchange(HttpMethod.POST, path, "application/grpc", frame);
    }

    Answer deploy(String stack, String yaml) {
      return send("POST /v1/stacks/" + stack + "/deploy?resolveImage=never", yaml);
    }

    /** The body of a call that must succeed. */
    String ok(String line, String body) {
      Answer answer = send(line, body);
      assertThat(answer.status()).as(answer.body()).isBetween(200, 204);
      return answer.body();
    }

    private Answer exchange(HttpMethod method, String uri, String type, Buffer body) {
      var options = new RequestOptions().setServer(server).setHost(LOOPBACK);
      return http.request(options.setPort(1).setMethod(method).setURI(uri))
          .compose(
              request -> request.putHeader("Content-Type", type).send(body).compose(Caller::answer))
          .timeout(20, TimeUnit.SECONDS)
          .await();
    }

    private static Future<Answer> answer(HttpClientResponse response) {
      return response
          .body()
          .map(
              bytes -> {
                String body = bytes.toString(StandardCharsets.UTF_8);
                String code = grpcField(response, "grpc-status");
                return code.isEmpty()
                    ? new Answer(response.statusCode(), body)
                    : new Answer(
                        Integer.parseInt(code), body + grpcField(response, "grpc-message"));
              });
    }

    private static String grpcField(HttpClientResponse response, String name) {
      return Objects.requireNonNullElse(
          response.getHeader(name), Objects.requireNonNullElse(response.getTrailer(name), ""));
    }
  }

  final Vertx vertx = Vertx.vertx();
  final Caller admin;
  final DockerRouteTable routes;
  private final CertificateAuthority authority = CertificateAuthority.create("test");
  private final TlsCredentials manager = authority.issue(CertificateRole.MANAGER, "one", List.of());
  private final LocalStateHost state;
  private final int port;

  /** The engine's address is in the form of DOCKER_HOST. */
  LoopbackGateway(Path home, String engine) throws IOException {
    var metrics = new SimpleMeterRegistry();
    state =
        LocalStateHost.start(
                vertx, home.resolve("ledger"), manager, new StateEndpoint(LOOPBACK, 0, 0), metrics)
            .await();
    var table = new DockerRouteTable[1];
    var config =
        new GatewayConfig(
            new ManagerKeyStore(new KeyFolder(home), Keyring.of(authority), "one", List.of()),
            LOOPBACK,
            0,
            List.of(LOOPBACK),
            Subnet.parse(SubnetAllocator.DEFAULT_POOL),
            /* mtu= */ 0,
            Duration.ofHours(1),
            Duration.ofHours(1),
            List.of(
                services -> {
                  table[0] = new DockerRouteTable(services);
                  return new DockerSocketServer(home, engine).start(services);
                }));
    var gateway = new Gateway(state, config, new NoScheduler(), metrics);
    vertx.deployVerticle(gateway).await();
    routes = table[0];
    port = gateway.listening().result();
    admin = holder(CertificateRole.ADMIN, CertificateAuthority.BUILT_IN_ADMIN);
  }

  LoopbackGateway(Path home) throws IOException {
    this(home, "unix://" + home.resolve("no-engine.sock"));
  }

  /** A caller whose certificate the ledger does not list. */
  Caller holder(CertificateRole role, String name) {
    return caller(authority.issue(role, name, List.of()));
  }

  Caller anonymous() {
    return caller(null);
  }

  Caller socket(Path path) {
    return new Caller(vertx.createHttpClient(), SocketAddress.domainSocketAddress(path.toString()));
  }

  /** Has the admin create a credential. */
  Caller user(String name, CertificateRole role, List<String> stacks, String... grants) {
    KeyPair keys = Pem.newKeys();
    var request =
        CreateCredentialRequest.newBuilder()
            .setName(name)
            .setRole(role.displayName())
            .addAllStacks(stacks)
            .addAllGrants(List.of(grants))
            .setPublicKey(ByteString.copyFrom(keys.getPublic().getEncoded()));
    var issued =
        new JsonObject(admin.ok("PUT /v1/credentials/" + name, RestJson.print(request.build())));
    try {
      byte[] certificate = issued.getString("certificate").getBytes(StandardCharsets.UTF_8);
      return caller(
          new TlsCredentials(manager.authority(), Pem.certificate(certificate), keys.getPrivate()));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Commits what only the scheduler or an agent's session would. */
  void commit(Consumer<Proposal> decision) {
    LedgerReplica replica = state.ledgerReplica(vertx.getOrCreateContext()).await();
    var proposal = new Proposal(replica.view(), Instant.now());
    decision.accept(proposal);
    replica.commit(proposal.toBatch()).await();
  }

  @Override
  public void close() {
    state.close().await();
    vertx.close().await();
  }

  private Caller caller(TlsCredentials shown) {
    var options =
        new HttpClientOptions()
            .setSsl(true)
            .setUseAlpn(true)
            .setProtocolVersion(HttpVersion.HTTP_2)
            .setVerifyHost(false)
            .setTrustOptions(TrustOptions.wrap(manager.trustManager(CertificateRole.MANAGER)));
    if (shown != null) options.setKeyCertOptions(KeyCertOptions.wrap(shown.keyManagers()));
    return new Caller(
        vertx.createHttpClient(options), SocketAddress.inetSocketAddress(port, LOOPBACK));
  }

  private static final class NoScheduler implements SchedulerPreview {
    @Override
    public void decide(String service, Proposal proposal) {}

    @Override
    public List<Move> rebalance(Proposal proposal) {
      return List.of();
    }
  }
}
