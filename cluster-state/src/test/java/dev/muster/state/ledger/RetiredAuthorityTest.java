package dev.muster.state.ledger;

import static dev.muster.model.SampleRecords.AUTHORITY;
import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.putNode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.model.SampleRecords;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.RenewableCredentials;
import dev.muster.trust.TlsCredentials;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ledger's port, when an authority is retired under open connections. */
class RetiredAuthorityTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final CertificateAuthority NEW =
      CertificateAuthority.create(SampleRecords.CLUSTER);
  private static final List<X509Certificate> BOTH =
      List.of(AUTHORITY.certificate(), NEW.certificate());
  private static final TlsCredentials RENEWED = NEW.issue(CertificateRole.MANAGER, "m1", List.of());

  private final RenewableCredentials own = new RenewableCredentials(MANAGER);
  private final TlsCredentials stale = MANAGER.trusting(BOTH);

  @Test
  void theLedgerDropsItsOldPeers(@TempDir Path folder) {
    try (var server = LedgerServer.start(folder, own, LOOPBACK, 0);
        var old = new LedgerClient(stale, LOOPBACK, server.port(), TIMEOUT);
        var renewed = new LedgerClient(RENEWED, LOOPBACK, server.port(), TIMEOUT)) {
      own.replace(RENEWED.trusting(BOTH));
      assertThat(writes(old)).isTrue();
      assertThat(writes(renewed)).isTrue();
      long term = server.status().term();

      own.replace(RENEWED);

      await().atMost(TIMEOUT).until(() -> server.status().term() > term && writes(renewed));
      assertThat(writes(old)).as("on its open connection").isFalse();
      assertThat(writes(old)).as("on a new one").isFalse();
    }
  }

  private static boolean writes(LedgerClient client) {
    return client.send(batch(putNode("a", "a"))).handle((done, error) -> error == null).join();
  }
}
