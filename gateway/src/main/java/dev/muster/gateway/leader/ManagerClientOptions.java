package dev.muster.gateway.leader;

import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import java.time.Duration;

/** The settings with which one manager calls another's gateway. */
public final class ManagerClientOptions {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(2);
  private static final int IDLE_SECONDS = 5;

  private ManagerClientOptions() {}

  public static HttpClientOptions grpc(TlsCredentials credentials) {
    return http(credentials).setProtocolVersion(HttpVersion.HTTP_2).setUseAlpn(true);
  }

  static HttpClientOptions http(TlsCredentials credentials) {
    return new HttpClientOptions()
        .setSsl(true)
        .setKeyCertOptions(KeyCertOptions.wrap(credentials.keyManagers()))
        .setTrustOptions(TrustOptions.wrap(credentials.trustManager(CertificateRole.MANAGER)))
        .setVerifyHost(false)
        .setKeepAliveTimeout(IDLE_SECONDS)
        .setConnectTimeout((int) CONNECT_TIMEOUT.toMillis());
  }
}
