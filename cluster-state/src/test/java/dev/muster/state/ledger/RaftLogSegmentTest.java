package dev.muster.state.ledger;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.RaftServerConfigKeys.Log.CorruptionPolicy;
import org.apache.ratis.server.raftlog.segmented.LogSegment;
import org.apache.ratis.server.raftlog.segmented.LogSegmentPath;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every cut and every flipped bit, in a file that Ratis wrote. */
class RaftLogSegmentTest {
  private static final int ZEROS = 20_000;

  @TempDir static Path folder;
  private static byte[] log;
  private static int firstBatch;
  private static int lastBatch;

  @BeforeAll
  static void write() throws IOException {
    Path ledger = folder.resolve("ledger");
    try (var server = LedgerServer.start(ledger, MANAGER, LOOPBACK, 0)) {
      result(server.send(batch(putNode("first", "x".repeat(20)))));
      result(server.send(batch(putNode("last", "x".repeat(150)))));
    }
    log = Files.readAllBytes(new LedgerFiles(ledger).only(LedgerFiles.OPEN_SEGMENT));
    String text = new String(log, StandardCharsets.ISO_8859_1);
    firstBatch = segment(Arrays.copyOf(log, text.indexOf("first"))).check(true).orElseThrow();
    lastBatch = segment(Arrays.copyOf(log, text.indexOf("last"))).check(true).orElseThrow();
  }

  @Test
  void aCutAnywhereInTheLastEntryDropsThatEntryAlone() {
    byte[] whole = Arrays.copyOf(log, log.length + ZEROS);
    for (int cut = lastBatch + 1; cut < log.length; cut++) {
      byte[] written = Arrays.copyOf(log, cut);
      byte[] padded = Arrays.copyOf(written, whole.length);

      assertThat(segment(written).check(true)).hasValue(lastBatch);
      // A checksum may itself end in zeros.
      if (!Arrays.equals(padded, whole))
        assertThat(segment(padded).check(true)).hasValue(lastBatch);
    }
    assertThat(segment(whole).check(true)).isEmpty();
  }

  @Test
  void aCutInAFinishedFileIsDamage() {
    assertThatThrownBy(() -> segment(Arrays.copyOf(log, log.length - 10)).check(false))
        .isInstanceOf(LedgerOpenException.class);
  }

  @Test
  void noFlippedBitPassesForACrash() {
    // Zeroing the end of the last checksum is just what a crash does.
    for (int bit = firstBatch * 8; bit < (log.length - Integer.BYTES) * 8; bit++) {
      byte[] damaged = Arrays.copyOf(log, log.length + ZEROS);
      damaged[bit / 8] ^= (byte) (1 << (bit % 8));

      assertThatThrownBy(() -> segment(damaged).check(true), "bit %d", bit)
          .isInstanceOf(LedgerOpenException.class);
    }
  }

  @Test
  void theEntriesAreThoseThatRatisReads() throws IOException {
    assertThat(segment(log).entries(true)).hasSizeGreaterThan(2).isEqualTo(readByRatis(log));
  }

  /** If this fails after an upgrade, Ratis may no longer need the repair. */
  @Test
  void ratisItselfRefusesAHalfWrittenEntry() {
    byte[] padded = Arrays.copyOf(Arrays.copyOf(log, log.length - 50), log.length + ZEROS);

    assertThatThrownBy(() -> readByRatis(padded)).isInstanceOf(IOException.class);
  }

  private static List<LogEntryProto> readByRatis(byte[] bytes) throws IOException {
    Path file = Files.write(folder.resolve("log_inprogress_0"), bytes);
    List<LogEntryProto> entries = new ArrayList<>();
    LogSegment.readSegmentFile(
        file.toFile(),
        LogSegmentPath.matchLogSegment(file).getStartEnd(),
        SizeInBytes.ONE_MB,
        CorruptionPolicy.EXCEPTION,
        null,
        entries::add);
    return entries;
  }

  private static RaftLogSegment segment(byte[] bytes) {
    return new RaftLogSegment(Path.of("segment"), bytes);
  }
}
