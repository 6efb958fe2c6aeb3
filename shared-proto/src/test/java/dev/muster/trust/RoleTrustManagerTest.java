package dev.muster.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Real TLS handshakes, in memory. */
class RoleTrustManagerTest {
  private final CertificateAuthority authority = CertificateAuthority.create("c1");
  private final TlsCredentials manager = issue(CertificateRole.MANAGER);

  @ParameterizedTest
  @EnumSource(CertificateRole.class)
  void aClientWithAWantedRoleConnectsWhateverTheServersAddress(CertificateRole role)
      throws Exception {
    assertThat(connect(issue(role), manager, role).role()).isEqualTo(role);
  }

  @ParameterizedTest
  @EnumSource(names = {"ADMIN", "READ_ONLY", "NODE"})
  void aPortForManagersRefusesOtherRoles(CertificateRole role) {
    assertThatThrownBy(() -> connect(issue(role), manager, CertificateRole.MANAGER))
        .isInstanceOf(SSLException.class)
        .hasMessageContaining("does not hold the role");
  }

  @ParameterizedTest
  @EnumSource(names = {"ADMIN", "READ_ONLY", "NODE"})
  void onlyAManagerCanBeAServer(CertificateRole role) {
    assertThatThrownBy(() -> connect(manager, issue(role), CertificateRole.MANAGER))
        .isInstanceOf(SSLException.class)
        .hasMessageContaining("server authentication");
  }

  @Test
  void anotherAuthorityWithTheSameNameIsRefusedOnBothSides() {
    TlsCredentials foreign =
        CertificateAuthority.create("c1").issue(CertificateRole.MANAGER, "m", List.of());
    var stranger = new TlsCredentials(manager.authority(), foreign.certificate(), foreign.key());

    assertThatThrownBy(() -> connect(stranger, manager, CertificateRole.MANAGER))
        .isInstanceOf(SSLException.class)
        .hasMessageContaining("PKIX");
    assertThatThrownBy(() -> connect(manager, stranger, CertificateRole.MANAGER))
        .isInstanceOf(SSLException.class)
        .hasMessageContaining("another authority of this cluster");
  }

  private TlsCredentials issue(CertificateRole role) {
    return authority.issue(role, "holder", List.of());
  }

  /** Returns who the server takes the client for. */
  private static CertificateIdentity connect(
      TlsCredentials caller, TlsCredentials callee, CertificateRole wanted)
      throws GeneralSecurityException, SSLException {
    SSLEngine client =
        caller.contextForManagers().createSSLEngine("not-in-the-certificate.test", 1);
    client.setUseClientMode(true);
    var parameters = client.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    client.setSSLParameters(parameters);
    var context = SSLContext.getInstance("TLS");
    context.init(
        callee.keyManagers().getKeyManagers(),
        new RoleTrustManager[] {callee.trustManager(wanted)},
        null);
    SSLEngine server = context.createSSLEngine();
    server.setUseClientMode(false);
    server.setNeedClientAuth(true);
    server.beginHandshake();
    for (int round = 0;
        round < 20 && server.getHandshakeStatus() != HandshakeStatus.NOT_HANDSHAKING;
        round++) {
      passRecord(client, server);
      passRecord(server, client);
    }
    return CertificateIdentity.of((X509Certificate) server.getSession().getPeerCertificates()[0])
        .orElseThrow();
  }

  private static void passRecord(SSLEngine from, SSLEngine to) throws SSLException {
    ByteBuffer wire = ByteBuffer.allocate(from.getSession().getPacketBufferSize());
    from.wrap(ByteBuffer.allocate(0), wire);
    if (wire.flip().hasRemaining())
      to.unwrap(wire, ByteBuffer.allocate(to.getSession().getApplicationBufferSize()));
    for (Runnable task = to.getDelegatedTask(); task != null; task = to.getDelegatedTask())
      task.run();
  }
}
