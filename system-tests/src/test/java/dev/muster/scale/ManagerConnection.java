package dev.muster.scale;

import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.OpenSSLEngineOptions;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.net.TrustOptions;
import io.vertx.grpc.client.GrpcClient;
import io.vertx.grpc.client.GrpcClientOptions;

/** Opens a separate gRPC connection to the manager for one agent or admin, over mutual TLS. */
final class ManagerConnection {
  static final SocketAddress GATEWAY = SocketAddress.inetSocketAddress(7377, "127.0.0.1");

  private ManagerConnection() {}

  static GrpcClient open(Vertx vertx, TlsCredentials holder) {
    return GrpcClient.client(
        vertx,
        new GrpcClientOptions().setMaxMessageSize(Integer.MAX_VALUE),
        new HttpClientOptions()
            .setProtocolVersion(HttpVersion.HTTP_2)
            .setSsl(true)
            // The agents share the manager's cores, and should take little of them.
            .setSslEngineOptions(new OpenSSLEngineOptions())
            .setUseAlpn(true)
            .setVerifyHost(false)
            .setTrustOptions(TrustOptions.wrap(holder.trustManager(CertificateRole.MANAGER)))
            .setKeyCertOptions(KeyCertOptions.wrap(holder.keyManagers())));
  }
}
