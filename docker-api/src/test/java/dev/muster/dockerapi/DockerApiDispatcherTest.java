package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.Credential;
import dev.muster.gateway.Gateway;
import dev.muster.gateway.GatewayConfig;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.Subnet;
import dev.muster.state.LedgerReplica;
import dev.muster.state.LocalStateHost;
import dev.muster.state.StateEndpoint;
import dev.muster.store.v1.AccessRecord;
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
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The Docker API on the TLS port of a real gateway, which has no nodes and no engine. */
class DockerApiDispatcherTest {
  private static final String LOOPBACK = "127.0.0.1";
  private static final CertificateAuthority AUTHORITY = CertificateAuthority.create("test");
  private static final TlsCredentials MANAGER =
      AUTHORITY.issue(CertificateRole.MANAGER, "one", List.of());

  private record Answer(int status, String body) {}

  private static Vertx vertx;
  private static LocalStateHost state;
  private static int port;
  private static HttpClientAgent admin;
  private static HttpClientAgent readOnly;

  @BeforeAll
  static void start(@TempDir Path home) throws IOException {
    vertx = Vertx.vertx();
    var metrics = new SimpleMeterRegistry();
    state =
        LocalStateHost.start(
                vertx, home.resolve("ledger"), MANAGER, new StateEndpoint(LOOPBACK, 0, 0), metrics)
            .await();
    var config =
        new GatewayConfig(
            new ManagerKeyStore(
                new KeyFolder(home), Keyring.of(AUTHORITY), MANAGER.identity().name(), List.of()),
            LOOPBACK,
            0,
            List.of(LOOPBACK),
            Subnet.parse(SubnetAllocator.DEFAULT_POOL),
            /* mtu= */ 0,
            Duration.ofHours(1),
            Duration.ofHours(1),
            List.of(services -> Future.succeededFuture(new DockerApiDispatcher(services))));
    var gateway = new Gateway(state, config, null, metrics);
    vertx.deployVerticle(gateway).await();
    port = gateway.listening().result();
    admin =
        client(
            AUTHORITY.issue(CertificateRole.ADMIN, CertificateAuthority.BUILT_IN_ADMIN, List.of()));

    TlsCredentials viewer = AUTHORITY.issue(CertificateRole.READ_ONLY, "viewer", List.of());
    LedgerReplica replica = state.ledgerReplica(vertx.getOrCreateContext()).await();
    var proposal = new Proposal(replica.view(), Instant.now());
    proposal.put(
        RecordKind.ACCESS,
        AccessRecord.newBuilder()
            .setCredential(Credential.newBuilder().setName("viewer"))
            .setCertificate(ByteString.copyFrom(Pem.bytes(viewer.certificate())))
            .build());
    replica.commit(proposal.toBatch()).await();
    readOnly = client(viewer);
  }

  @AfterAll
  static void stop() {
    state.close().await();
    vertx.close().await();
  }

  @ParameterizedTest
  @CsvSource({
    "GET /_ping, 200",
    "GET /services, 200",
    "GET /nodes, 200",
    "GET /networks, 200",
    "GET /secrets, 200",
    "POST /swarm/update, 403",
    "POST /services/create, 403",
    "POST /services/a/update, 403",
    "DELETE /services/a, 403",
    "POST /nodes/a/update, 403",
    "DELETE /nodes/a, 403",
    "POST /networks/create, 403",
    "POST /networks/prune, 403",
    "POST /networks/a/connect, 403",
    "DELETE /networks/a, 403",
    "POST /containers/create, 403",
    "POST /secrets/create, 403",
    "POST /configs/a/update, 403",
    "DELETE /secrets/a, 403"
  })
  void aReadOnlyUserGetsOnlyTheRoutesThatAreOpenToIt(String line, int status) {
    assertThat(send(readOnly, line, "").status()).isEqualTo(status);
  }

  @ParameterizedTest
  @CsvSource({"GET /secrets/a/data, 404", "GET /containers/json, 501"})
  void anUndeclaredRouteIsServedToNobody(String line, int status) {
    assertThat(send(readOnly, line, "").status()).isEqualTo(status);
    assertThat(send(admin, line, "").status()).isEqualTo(status);
  }

  @Test
  void aRefusedUpdateIsRememberedUnderTheServicesName() {
    String stack = "services: {web: {image: web}}";
    assertThat(send(admin, "POST /v1/stacks/shop/deploy?resolveImage=never", stack).status())
        .isEqualTo(200);
    var service = new JsonObject(send(admin, "GET /services/shop_web", "").body());
    String update =
        "POST /services/%s/update?rollback=previous&version=%d"
            .formatted(service.getString("ID"), service.getJsonObject("Version").getLong("Index"));

    Answer refusal = send(admin, update, "{}");

    assertThat(refusal.status()).isNotEqualTo(200);
    assertThat(send(admin, "GET /v1/problems?target=shop_web", "").body())
        .contains("CAUSE_COMMAND_REFUSED");
  }

  @Test
  void aPruneWithTwoTimesIsRefused() {
    String filters = URLEncoder.encode("{\"until\":[\"1h\",\"24h\"]}", StandardCharsets.UTF_8);

    assertThat(send(admin, "POST /networks/prune?filters=" + filters, "").status()).isEqualTo(400);
  }

  private static Answer send(HttpClientAgent client, String line, String body) {
    String[] words = line.split(" ", 2);
    return client
        .request(HttpMethod.valueOf(words[0]), port, LOOPBACK, words[1])
        .compose(
            request ->
                request
                    .send(body)
                    .compose(
                        response ->
                            response
                                .body()
                                .map(text -> new Answer(response.statusCode(), text.toString()))))
        .await();
  }

  private static HttpClientAgent client(TlsCredentials shown) {
    return vertx.createHttpClient(
        new HttpClientOptions()
            .setSsl(true)
            .setVerifyHost(false)
            .setKeyCertOptions(KeyCertOptions.wrap(shown.keyManagers()))
            .setTrustOptions(TrustOptions.wrap(MANAGER.trustManager(CertificateRole.MANAGER))));
  }
}
