package dev.muster.model.command;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.model.SampleRecords;
import dev.muster.store.v1.ContentRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import org.junit.jupiter.api.Test;

class SecretCipherTest {
  private static final ByteString CONTENT = ByteString.copyFromUtf8("hunter2");

  private final SecretCipher vault = new SecretCipher(() -> Keyring.of(SampleRecords.AUTHORITY));
  private final Keyring otherKeys = Keyring.of(CertificateAuthority.create("other"));
  private final SecretCipher other = new SecretCipher(() -> otherKeys);

  @Test
  void aContentOpensOnlyUnderItsOwnKeyAndName() {
    ContentRecord sealed = vault.encrypt("secret/a/1", CONTENT);

    assertThat(sealed.getSealed().toStringUtf8()).doesNotContain("hunter2");
    assertThat(vault.decrypt(sealed)).contains(CONTENT);
    assertThat(other.decrypt(sealed)).isEmpty();
    assertThat(vault.decrypt(sealed.toBuilder().setName("secret/b/1").build())).isEmpty();
  }

  @Test
  void aTruncatedContentDoesNotOpen() {
    ContentRecord sealed = vault.encrypt("secret/a/1", CONTENT);

    for (int size = 0; size < sealed.getSealed().size(); size++) {
      ContentRecord cut =
          sealed.toBuilder().setSealed(sealed.getSealed().substring(0, size)).build();
      assertThat(vault.decrypt(cut)).isEmpty();
    }
  }

  @Test
  void aContentsNameCannotBeWorkedOutWithoutTheKey() {
    assertThat(vault.name("secret/a", CONTENT))
        .isEqualTo(vault.name("secret/a", CONTENT))
        .isNotEqualTo(other.name("secret/a", CONTENT));
  }
}
