package dev.muster.state.ledger;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.STRANGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;
import org.apache.ratis.metrics.MetricRegistries;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each test harms a copy of one ledger, which has a snapshot and then some entries in its log. */
@Execution(ExecutionMode.CONCURRENT) // Ratis idles for a second whenever it closes.
class DamagedLedgerTest {
  private static final CompactionPolicy OFTEN = new CompactionPolicy(10, 1 << 20, 4096);

  @TempDir static Path original;
  @TempDir Path folder;
  private LedgerFiles files;

  @BeforeAll
  static void fill() {
    assertThat(MetricRegistries.global()).isInstanceOf(OrderlyRegistries.class);
    try (var server = LedgerServer.start(original, MANAGER, LOOPBACK, 0, OFTEN)) {
      for (int i = 0; i < 25; i++) result(server.send(batch(putNode("n" + i, "x".repeat(500)))));
    }
    try (var server = LedgerServer.start(original, MANAGER, LOOPBACK, 0)) {
      for (String name : List.of("early", "middle", "last"))
        result(server.send(batch(putNode(name, "y".repeat(500)))));
    }
  }

  @BeforeEach
  void copy() throws IOException {
    new LedgerFiles(original).copyTo(folder);
    files = new LedgerFiles(folder);
  }

  @Test
  void aNewerFolder() throws IOException {
    Path label = files.only("ledger.properties");
    Files.writeString(label, Files.readString(label).replace("format=1", "format=2"));

    assertRefusedUntouched(label + " has format 2", "run a newer release");
  }

  @Test
  void aNewerSnapshot() throws IOException {
    Path snapshot = files.only(LedgerFiles.SNAPSHOT);
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(snapshot)).putInt(0, 2);
    int end = bytes.limit() - Integer.BYTES;
    var crc = new CRC32C();
    crc.update(bytes.slice(0, end));
    Files.write(snapshot, bytes.putInt(end, (int) crc.getValue()).array());

    assertRefusedUntouched(snapshot + " has format 2");
  }

  @Test
  void aFlippedBitInTheSnapshot() throws IOException {
    Path snapshot = files.only(LedgerFiles.SNAPSHOT);
    flip(snapshot, 100, 1);

    assertRefusedUntouched("damaged at " + snapshot, "checksum");
  }

  @Test
  void anEmptySnapshot() throws IOException {
    Files.write(files.only(LedgerFiles.SNAPSHOT), new byte[0]);

    assertRefusedUntouched("damaged", "checksum");
  }

  @Test
  void aLostSnapshot() throws IOException {
    Files.delete(files.only(LedgerFiles.SNAPSHOT));

    assertRefusedUntouched("damaged", "in neither the log nor a snapshot");
  }

  @Test
  void anEmptyLabel() throws IOException {
    Files.writeString(files.only("ledger.properties"), "");

    assertRefusedUntouched("damaged", "it names no format");
  }

  @Test
  void aLostGroupFolder() throws IOException {
    MoreFiles.deleteRecursively(
        files.only("raft-meta").getParent().getParent(), RecursiveDeleteOption.ALLOW_INSECURE);

    assertRefusedUntouched("damaged", "the folder is missing");
  }

  @Test
  void aLostLog() throws IOException {
    for (Path segment : files.named("log_.*")) Files.delete(segment);

    assertRefusedUntouched("damaged", "the log that follows the snapshot is missing");
  }

  @Test
  void anotherClustersCertificate() throws IOException {
    Map<Path, String> before = files.fingerprints();

    assertThatThrownBy(() -> LedgerServer.start(folder, STRANGER, LOOPBACK, 0))
        .hasMessageContainingAll("cluster sample", "cluster other");
    assertThat(files.fingerprints()).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(strings = {"middle", "last"})
  void aFlippedBitInAnEntry(String name) throws IOException {
    Path segment = files.only(LedgerFiles.OPEN_SEGMENT);
    flip(segment, find(segment, name) + 100, 1);

    assertRefusedUntouched("damaged at " + segment);
  }

  @Test
  void aLengthThatReachesPastTheEndOfTheLog() throws IOException {
    Path segment = files.only(LedgerFiles.OPEN_SEGMENT);
    flip(segment, "RaftLog1".length(), 0x80);

    assertRefusedUntouched("damaged at " + segment);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anEntryThatACrashLeftHalfWrittenIsDropped(boolean zerosFollow) throws IOException {
    Path segment = files.only(LedgerFiles.OPEN_SEGMENT);
    byte[] written = Arrays.copyOf(Files.readAllBytes(segment), find(segment, "last") + 100);
    Files.write(segment, Arrays.copyOf(written, written.length + (zerosFollow ? 4096 : 0)));

    try (var server = LedgerServer.start(folder, MANAGER, LOOPBACK, 0)) {
      assertThat(server.ledger().records())
          .extracting(stored -> stored.key().getName())
          .contains("n0", "middle")
          .doesNotContain("last");
    }
  }

  @Test
  void whatACrashLeavesOfASnapshotIsHarmless() throws IOException {
    Files.delete(files.only(".*\\.md5"));
    Path draft =
        Files.writeString(
            files.only(LedgerFiles.SNAPSHOT).resolveSibling(".snapshot.9_99.tmp"), "half");

    try (var server = LedgerServer.start(folder, MANAGER, LOOPBACK, 0)) {
      assertThat(server.ledger().records())
          .extracting(stored -> stored.key().getName())
          .contains("n0", "last");
    }
    assertThat(draft).doesNotExist();
  }

  private void assertRefusedUntouched(String... words) throws IOException {
    Map<Path, String> before = files.fingerprints();
    assertThatThrownBy(() -> LedgerServer.start(folder, MANAGER, LOOPBACK, 0).close())
        .isInstanceOf(LedgerOpenException.class)
        .hasMessageContainingAll(words);
    assertThat(files.fingerprints()).isEqualTo(before);
  }

  private static int find(Path file, String text) throws IOException {
    return Files.readString(file, StandardCharsets.ISO_8859_1).indexOf(text);
  }

  private static void flip(Path file, int position, int bit) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    bytes[position] ^= (byte) bit;
    Files.write(file, bytes);
  }
}
