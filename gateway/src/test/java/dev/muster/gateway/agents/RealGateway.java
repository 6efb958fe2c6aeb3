package dev.muster.gateway.agents;

import dev.muster.gateway.Gateway;
import dev.muster.gateway.GatewayConfig;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.rules.Subnet;
import dev.muster.state.LedgerReplica;
import dev.muster.state.LocalStateHost;
import dev.muster.state.StateEndpoint;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Keyring;
import dev.muster.trust.ManagerKeyStore;
import dev.muster.trust.TlsCredentials;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.JdkSSLEngineOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.OpenSSLEngineOptions;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.net.TrustOptions;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.client.GrpcClientRequest;
import io.vertx.grpc.common.ServiceMethod;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A real gateway and its ledger on loopback, for tests that play the agent's side of a session. */
final class RealGateway implements AutoCloseable {
  static final CertificateAuthority AUTHORITY = CertificateAuthority.create("test");
  static final TlsCredentials MANAGER = AUTHORITY.issue(CertificateRole.MANAGER, "boss", List.of());
  private static final String LOOPBACK = "127.0.0.1";

  private final Vertx vertx = Vertx.vertx();
  private final LocalStateHost state;
  private final ManagerKeyStore keys;
  private final int port;
  private final List<GrpcClient> clients = new ArrayList<>();

  RealGateway(Path folder) {
    this(folder, null);
  }

  RealGateway(Path folder, SchedulerPreview scheduler) {
    var metrics = new SimpleMeterRegistry();
    keys = keyStore(folder.resolve("tls"));
    state =
        LocalStateHost.start(
                vertx, folder, keys.credentials(), new StateEndpoint(LOOPBACK, 0, 0), metrics)
            .await();
    var config =
        new GatewayConfig(
            keys,
            LOOPBACK,
            0,
            List.of(LOOPBACK),
            Subnet.parse(SubnetAllocator.DEFAULT_POOL),
            /* mtu= */ 0,
            Duration.ofHours(1),
            Duration.ofHours(1),
            List.of());
    var gateway = new Gateway(state, config, scheduler, metrics);
    vertx.deployVerticle(gateway).await();
    port = gateway.listening().result();
  }

  private static ManagerKeyStore keyStore(Path folder) {
    try {
      var keys = new KeyFolder(Files.createDirectories(folder));
      return new ManagerKeyStore(keys, Keyring.of(AUTHORITY), MANAGER.identity().name(), List.of());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  ManagerKeyStore keys() {
    return keys;
  }

  LedgerReplica replica() {
    return state.ledgerReplica(vertx.getOrCreateContext()).await();
  }

  /** The credentials may be null. */
  Future<GrpcClientRequest<AgentMessage, GatewayMessage>> session(TlsCredentials shown) {
    return request(shown, AgentGatewayGrpcClient.Session);
  }

  <Q, A> Future<GrpcClientRequest<Q, A>> request(TlsCredentials shown, ServiceMethod<A, Q> method) {
    var options =
        new HttpClientOptions()
            .setProtocolVersion(HttpVersion.HTTP_2)
            .setSsl(true)
            .setSslEngineOptions(
                OpenSSLEngineOptions.isAvailable()
                    ? new OpenSSLEngineOptions()
                    : new JdkSSLEngineOptions())
            .setUseAlpn(true)
            .setVerifyHost(false)
            .setTrustOptions(
                TrustOptions.wrap(
                    keys.credentials().current().trustManager(CertificateRole.MANAGER)));
    if (shown != null) options.setKeyCertOptions(KeyCertOptions.wrap(shown.keyManagers()));
    GrpcClient client = GrpcClient.client(vertx, options);
    clients.add(client);
    return client.request(SocketAddress.inetSocketAddress(port, LOOPBACK), method);
  }

  @Override
  public void close() {
    clients.forEach(client -> client.close().await());
    state.close().await();
    vertx.close().await();
  }
}
