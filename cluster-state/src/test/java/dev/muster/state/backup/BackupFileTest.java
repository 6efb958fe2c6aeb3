package dev.muster.state.backup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.muster.store.v1.Backup;
import dev.muster.store.v1.LedgerSnapshot;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class BackupFileTest {
  private static final Backup BACKUP =
      Backup.newBuilder()
          .setAuthorityKey(ByteString.copyFromUtf8("the key"))
          .setLedger(LedgerSnapshot.newBuilder().setIndex(7))
          .build();
  private static byte[] file;

  @BeforeAll
  static void seal() throws IOException, GeneralSecurityException {
    file = BackupFile.encrypt(BACKUP, "caf\u00e9 au lait");
  }

  @Test
  void itOpensWithItsPassphraseHoweverThatIsComposed() throws BackupFile.UnreadableException {
    assertThat(BackupFile.decrypt(file, "cafe\u0301 au lait")).isEqualTo(BACKUP);
  }

  @Test
  void aFlippedBitIsNoticed() {
    assertRefused(with(file.length - 20, file[file.length - 20] ^ 1), "the file is damaged");
  }

  @Test
  void whatIsNoBackupOfThisReleaseSaysSo() {
    assertRefused(new byte[0], "is not a backup");
    assertRefused(with(11, 3), "has format 3");
    assertRefused(with(12, 0x7f), "is damaged");
    assertRefused(Arrays.copyOf(file, 30), "is damaged");
  }

  private static byte[] with(int position, int value) {
    byte[] changed = file.clone();
    changed[position] = (byte) value;
    return changed;
  }

  private static void assertRefused(byte[] bytes, String words) {
    assertThatThrownBy(() -> BackupFile.decrypt(bytes, "caf\u00e9 au lait"))
        .hasMessageContaining(words);
  }
}
