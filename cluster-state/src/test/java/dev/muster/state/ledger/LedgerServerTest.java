package dev.muster.state.ledger;

import static dev.muster.model.SampleRecords.AUTHORITY;
import static dev.muster.model.SampleRecords.CLUSTER;
import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.NODE;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.events;
import static dev.muster.model.SampleRecords.login;
import static dev.muster.model.SampleRecords.put;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.eventually;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.model.view.RecordKind;
import dev.muster.model.view.VersionedRecord;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Execution(ExecutionMode.CONCURRENT) // Ratis idles for a second whenever it closes.
class LedgerServerTest {
  private static final Duration ATTEMPT = Duration.ofSeconds(30);

  @TempDir Path folder;

  @Test
  void aRestartKeepsRecordsEventsAndAnswers() throws IOException {
    Batch once =
        events("made").toBuilder().addWrites(putNode("a", "first")).setRequestId("r").build();
    BatchOutcome answer;
    LedgerSnapshot before;
    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      assertThat(server.ledger().cluster().getId()).isEqualTo(CLUSTER);
      assertThat(server.ledger().cluster().getGeneration()).isEqualTo(1);
      answer = result(server.send(once));
      before = server.ledger().snapshot();
    }

    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      assertThat(result(server.send(once))).isEqualTo(answer);
      assertThat(server.ledger().snapshot()).isEqualTo(before);
    }
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder)))
        .isEqualTo("rwx------");
  }

  @ParameterizedTest
  @CsvSource({"10, 1000000", "1000000, 5000"})
  void snapshotsReplaceTheLog(long entries, long bytes) throws IOException {
    var compaction = new CompactionPolicy(entries, bytes, 4096);
    var files = new LedgerFiles(folder);
    List<VersionedRecord> before;
    try (LedgerServer server = start(compaction)) {
      for (int i = 0; i < 35; i++) result(server.send(batch(putNode("n" + i, "x".repeat(500)))));
      before = server.ledger().records();
    }

    assertThat(files.named(LedgerFiles.SNAPSHOT)).hasSize(1);
    assertThat(files.named("log_0-\\d+")).isEmpty();
    try (LedgerServer server = start(compaction)) {
      assertThat(server.ledger().records()).containsExactlyInAnyOrderElementsOf(before);
    }
  }

  @ParameterizedTest
  @CsvSource({"10000, false", "10000, true", "2, false", "2, true"})
  void aLoginOfFormat1LeavesTheFilesOnceItsRecordIsReplaced(long entries, boolean beforeUpgrade)
      throws IOException {
    Batch sealing = batch(put(RecordKind.CREDENTIAL, login("r.test", "")));
    try (LedgerServer server = start(new CompactionPolicy(entries, 1 << 20, 1 << 20))) {
      result(server.send(batch(put(RecordKind.CREDENTIAL, login("r.test", "s3cret")))));
      if (beforeUpgrade) result(server.send(sealing));
      for (int i = 0; i < 3; i++) result(server.send(batch(putNode("n" + i, "old"))));
    }
    assertThat(filesHold("s3cret")).isTrue();

    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      result(server.send(beforeUpgrade ? batch(putNode("n0", "new")) : sealing));

      Awaitility.await().ignoreExceptions().atMost(ATTEMPT).until(() -> !filesHold("s3cret"));
    }
    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      assertThat(server.ledger().records()).hasSize(5);
    }
  }

  private boolean filesHold(String text) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (Files.readString(file, StandardCharsets.ISO_8859_1).contains(text)) return true;
      }
    }
    return false;
  }

  @Test
  void whatWasAcknowledgedSurvivesAKill(@TempDir Path tls) throws Exception {
    Pem.write(AUTHORITY.credentials(), tls, "ca");
    Pem.write(MANAGER, tls, "manager");
    Process writer =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                EndlessWriter.class.getName(),
                folder.toString(),
                tls.toString())
            .redirectErrorStream(true)
            .start();
    List<String> acknowledged;
    try (BufferedReader output = writer.inputReader()) {
      acknowledged = output.lines().filter(line -> line.matches("n\\d+")).limit(100).toList();
    } finally {
      writer.destroyForcibly().waitFor();
    }

    assertThat(acknowledged).hasSize(100);
    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      assertThat(server.ledger().records())
          .extracting(stored -> stored.key().getName())
          .containsAll(acknowledged);
    }
  }

  @Test
  void onlyThisClustersManagersMayWrite() {
    // It trusts the member, so the refusal is the member's.
    TlsCredentials foreign =
        CertificateAuthority.create(CLUSTER).issue(CertificateRole.MANAGER, "m1", List.of());
    var stranger = new TlsCredentials(MANAGER.authority(), foreign.certificate(), foreign.key());
    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      long before = server.ledger().index();
      for (TlsCredentials refused :
          List.of(NODE, AUTHORITY.issue(CertificateRole.ADMIN, "admin", List.of()), stranger)) {
        assertThatThrownBy(() -> sendAs(refused, server, batch(putNode("a", "no"))))
            .hasCauseInstanceOf(IOException.class);
      }
      assertThat(server.ledger().index()).isEqualTo(before);

      assertThat(sendAs(MANAGER, server, batch(putNode("a", "yes"))).getIndex())
          .isGreaterThan(before);
    }
  }

  @Test
  void theLargestBatchIsAcceptedAndReadBack() {
    Batch largest =
        batch(putNode("a", "x".repeat(LedgerWriter.MAX_BATCH_BYTES - 64))).toBuilder()
            .setRequestId(UUID.randomUUID().toString())
            .build();
    long index;
    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      index = result(server.send(largest)).getIndex();
    }

    try (LedgerServer server = start(CompactionPolicy.STANDARD)) {
      assertThat(server.ledger().index()).isEqualTo(index);
    }
  }

  @Test
  void aTakenPortIsNamedAndNothingIsWritten() throws IOException {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      assertThatThrownBy(() -> LedgerServer.start(folder, MANAGER, LOOPBACK, taken.getLocalPort()))
          .hasMessageStartingWith("the ledger cannot listen on 127.0.0.1:" + taken.getLocalPort());
    }
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void aLogThatCannotBeWrittenConfirmsNothingAndSaysWhy() throws IOException {
    try (LedgerServer server = start(new CompactionPolicy(1000, 1 << 20, 4096))) {
      // The next file of the log has nowhere to go.
      Path log = new LedgerFiles(folder).only(LedgerFiles.OPEN_SEGMENT).getParent();
      Files.move(log, folder.resolve("elsewhere"));
      result(server.send(batch(putNode("fills", "x".repeat(5000)))));

      CompletableFuture<BatchOutcome> lost = server.send(batch(putNode("lost", "name")));

      eventually(() -> assertThat(server.status().error()).contains(folder.toString()));
      assertThat(lost.isDone() && !lost.isCompletedExceptionally()).isFalse();
    }
  }

  private LedgerServer start(CompactionPolicy compaction) {
    return LedgerServer.start(folder, MANAGER, LOOPBACK, 0, compaction);
  }

  private static BatchOutcome sendAs(TlsCredentials caller, LedgerServer server, Batch batch) {
    try (var client = new LedgerClient(caller, LOOPBACK, server.port(), ATTEMPT)) {
      return result(client.send(batch));
    }
  }

  /** Commits, with frequent snapshots, and prints each record's name once it is acknowledged. */
  static final class EndlessWriter {
    private EndlessWriter() {}

    public static void main(String[] args) throws IOException {
      TlsCredentials manager = TlsCredentials.read(Path.of(args[1]), "manager");
      try (var server =
          LedgerServer.start(
              Path.of(args[0]), manager, LOOPBACK, 0, new CompactionPolicy(7, 1 << 20, 4096))) {
        // The output fails if the test's process has died.
        for (int i = 0; !System.out.checkError(); i++) {
          result(server.send(batch(putNode("n" + i, "x".repeat(500)))));
          System.out.println("n" + i);
        }
      }
    }
  }
}
