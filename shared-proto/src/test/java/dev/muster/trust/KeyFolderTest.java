package dev.muster.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.muster.store.v1.Backup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KeyFolderTest {
  private static final CertificateAuthority OLD = CertificateAuthority.create("test");
  private static final CertificateAuthority NEW = CertificateAuthority.create("test");

  @TempDir Path tls;
  @TempDir Path outside;
  private final TlsCredentials node = OLD.issue(CertificateRole.NODE, "n1", List.of());
  private KeyFolder folder;

  /** The files as format 1 has them. */
  @BeforeEach
  void writeFiles() throws IOException {
    folder = new KeyFolder(tls);
    folder.write("ca", OLD.credentials());
    folder.write("node", node);
    folder.write("admin", OLD.issue(CertificateRole.ADMIN, "admin", List.of()));
  }

  @Test
  void aManagerOfFormatOneRotatesToFilesOfTheNewAuthorityAlone() throws IOException {
    var store = new ManagerKeyStore(folder, Keyring.read(folder), "n1", List.of());
    TlsCredentials first = store.credentials().current();

    store.install(Keyring.of(store.keyring().serving(), NEW));
    assertThat(folder.read("manager")).isEqualTo(store.credentials().current());
    assertThat(folder.read("manager").certificate()).isEqualTo(first.certificate());
    store.install(Keyring.of(NEW, OLD));
    assertThat(Keyring.read(folder).fingerprints())
        .containsExactly(NEW.fingerprint(), OLD.fingerprint());
    assertThat(folder.read("node").authority()).isEqualTo(OLD.certificate());
    store.install(Keyring.of(NEW));

    for (String name : List.of("manager", "admin", "node")) {
      TlsCredentials read = folder.read(name);
      assertThat(read.trusted()).containsExactly(NEW.certificate());
      assertThat(read.trusts(read.certificate())).isTrue();
    }
    assertThat(folder.read("manager").key()).isNotEqualTo(first.key());
    assertThat(tls.resolve("ca.key")).content().doesNotContain(Pem.text(OLD.credentials().key()));
  }

  @Test
  void aCrashBetweenAKeyAndItsCertificateLeavesAMatchingPair() throws IOException {
    TlsCredentials next = OLD.issue(CertificateRole.NODE, "n1", List.of());
    String key = Pem.text(next.key());

    Files.writeString(tls.resolve("node.next.key"), key + Pem.text(next.certificate()));
    Files.writeString(tls.resolve("node.key"), key);

    assertThat(folder.read("node")).isEqualTo(next);
  }

  @Test
  void aLockedFolderHoldsNoKeyInTheClear() throws IOException {
    folder.lockWith(unlockKey("right", "a"));
    folder.lockExistingKeys();
    new ManagerKeyStore(folder, Keyring.read(folder), "n1", List.of())
        .install(Keyring.of(OLD, NEW));

    for (var file : tls.toFile().listFiles())
      assertThat(file).content().doesNotContain("PRIVATE KEY");
    assertThat(folder.read("node").key()).isEqualTo(node.key());
    Files.delete(outside.resolve("right"));
    assertThatThrownBy(() -> Keyring.read(folder)).hasMessageContaining("right is missing");
    assertThatThrownBy(() -> folder.lockWith(unlockKey("wrong", "b")))
        .hasMessageContaining("is not the unlock key");

    folder.lockWith(unlockKey("moved", "a"));
    folder.unlock();
    assertThat(tls.resolve("node.key")).hasContent(Pem.text(node.key()));
  }

  @Test
  void aShortUnlockKeyIsRefused() throws IOException {
    Path file = Files.writeString(outside.resolve("short"), "password" + "\n".repeat(40));

    assertThatThrownBy(() -> UnlockKey.read(file)).hasMessageContaining("32 to 4096 random bytes");
  }

  @Test
  void aBackupCarriesBothAuthoritiesAndOneOfFormatOneItsOnly() throws Exception {
    Backup old =
        Backup.newBuilder()
            .setAuthorityCertificate(Pem.der(OLD.certificate()))
            .setAuthorityKey(ByteString.copyFrom(OLD.credentials().key().getEncoded()))
            .build();
    Keyring both = Keyring.of(NEW, OLD);

    assertThat(Keyring.parse(old).serving().credentials()).isEqualTo(OLD.credentials());
    assertThat(Keyring.parse(both.toBackup().build()).toProto()).isEqualTo(both.toProto());
  }

  private UnlockKey unlockKey(String name, String letter) throws IOException {
    return UnlockKey.read(Files.writeString(outside.resolve(name), letter.repeat(32) + "\n"));
  }
}
