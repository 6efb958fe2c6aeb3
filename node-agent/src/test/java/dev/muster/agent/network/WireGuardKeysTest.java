package dev.muster.agent.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.protobuf.ByteString;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.TlsCredentials;
import dev.muster.trust.UnlockKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WireGuardKeysTest {
  private final Path home;
  private final KeyFolder folder;
  private final WireGuardKeys keys;

  WireGuardKeysTest(@TempDir Path home) throws IOException {
    this.home = home;
    folder = new KeyFolder(Files.createDirectory(home.resolve("tls")));
    keys = new WireGuardKeys(folder);
  }

  @BeforeEach
  void join() throws IOException {
    assumeTrue(NetworkToolRunner.find("wg").isPresent(), "needs wg");
    takeNewAuthority();
  }

  @Test
  void theUnlockKeyCoversTheKey() throws IOException {
    lock();

    WireGuardKeys.Key key = keys.reconcile(ByteString.EMPTY, Instant.now());

    assertThat(folder.path().resolve("wireguard.key"))
        .content()
        .doesNotContain(key.privateKey.strip());
    assertThat(new WireGuardKeys(folder).reconcile(ByteString.EMPTY, Instant.now()).publicKey)
        .isEqualTo(key.publicKey);
  }

  @Test
  void aNewAuthorityRenewsTheKeyOnceEvenIfTheClockIsSlow() throws IOException {
    Instant slow = Instant.now().minus(Duration.ofDays(1));
    ByteString old = keys.reconcile(ByteString.EMPTY, slow).publicKey;
    assertThat(keys.publicKeys()).containsExactly(old);

    takeNewAuthority();
    assertThat(keys.reconcile(old, slow).publicKey).isEqualTo(old);
    assertThat(keys.publicKeys()).hasSize(2);
    ByteString renewed = keys.publicKeys().get(1);
    assertThat(keys.reconcile(renewed, slow).publicKey).isEqualTo(renewed);

    Files.setLastModifiedTime(folder.path().resolve("wireguard.key"), FileTime.from(slow));
    assertThat(keys.reconcile(renewed, slow).publicKey).isEqualTo(renewed);
    assertThat(keys.publicKeys()).containsExactly(renewed);
  }

  @Test
  void aKeyStaysInUseWhileItsSuccessorCannotBeSaved() throws IOException {
    ByteString old = keys.reconcile(ByteString.EMPTY, Instant.now()).publicKey;
    Instant later = Instant.now().plus(Duration.ofDays(31));
    Path obstacle = Files.createDirectory(folder.path().resolve("wireguard.next.key"));

    assertThat(keys.reconcile(old, later).publicKey).isEqualTo(old);
    assertThat(keys.publicKeys()).containsExactly(old);

    Files.delete(obstacle);
    assertThat(keys.reconcile(old, later).publicKey).isEqualTo(old);
    assertThat(keys.publicKeys()).hasSize(2);
  }

  private void lock() throws IOException {
    folder.lockWith(UnlockKey.read(Files.writeString(home.resolve("unlock"), "k".repeat(32))));
  }

  private void takeNewAuthority() throws IOException {
    TlsCredentials node =
        CertificateAuthority.create("c").issue(CertificateRole.NODE, "n", List.of());
    folder.writeTrusted(node.trusted());
    folder.write("node", node);
  }
}
