package dev.muster.state.ledger;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.raftlog.segmented.LogSegmentPath;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Pins what Muster assumes of the names and places of Ratis's files. */
class RaftLogRecoveryTest {
  @TempDir Path folder;

  @BeforeEach
  void runTwice() {
    // Each start finishes the file that the run before it was writing.
    for (String node : List.of("first", "second")) {
      try (var server = LedgerServer.start(folder, MANAGER, LOOPBACK, 0)) {
        result(server.send(batch(putNode(node, "x"))));
      }
    }
  }

  @Test
  void everyFileOfTheLogIsFoundAndReadInOrder() throws IOException {
    assertThat(new LedgerFiles(folder).named(".*"))
        .filteredOn(file -> LogSegmentPath.matchLogSegment(file) != null)
        .hasSize(2);

    List<LogEntryProto> entries = RaftLogRecovery.entries(LedgerDataDir.read(folder), -1);

    assertThat(entries)
        .extracting(LogEntryProto::getIndex)
        .isEqualTo(
            LongStream.rangeClosed(0, OfflineLedgerEditor.read(folder).getIndex())
                .boxed()
                .toList());
    assertThat(entries.get(entries.size() - 1).toString()).contains("second");
  }

  @Test
  void theVotersAreReadFromRatissOwnFile() throws IOException {
    LedgerDataDir dataDir = LedgerDataDir.read(folder);

    assertThat(dataDir.isFounded()).isTrue();
    assertThat(dataDir.wasSoleVoter()).isTrue();
  }
}
