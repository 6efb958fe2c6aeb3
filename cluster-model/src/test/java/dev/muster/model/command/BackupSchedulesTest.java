package dev.muster.model.command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.BackupSchedule;
import dev.muster.api.v1.SetBackupScheduleRequest;
import dev.muster.model.SampleRecords;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.trust.Keyring;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BackupSchedulesTest {
  private final ClusterView view = new ClusterView();
  private final SecretCipher cipher = new SecretCipher(() -> Keyring.of(SampleRecords.AUTHORITY));

  @ParameterizedTest
  @CsvSource({
    "0, /b, 1, interval",
    "99999999, /b, 1, interval",
    "60, b, 1, absolute",
    "60, '', 1, absolute",
    "60, /b, 1001, keeps",
    "60, /b, -1, keeps"
  })
  void nonsenseIsRefused(long seconds, String folder, int keep, String message) {
    assertThatThrownBy(() -> BackupSchedules.validate(request(seconds, folder, keep)))
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource({"60, 120", "86400, 87000"})
  void aBackupIsOverdueAfterAnotherIntervalOrTenMinutes(long interval, long limit) {
    schedule(interval);
    commit(proposal -> BackupSchedules.recordFailure(proposal, "one", "the disk is full"));

    assertThat(warningAt(limit)).isEmpty();
    assertThat(warningAt(limit + 1).orElseThrow()).contains("overdue", "one: the disk is full");

    commit(
        proposal ->
            BackupSchedules.recordBackup(proposal, Instant.ofEpochSecond(limit), "two", "/b/2"));
    assertThat(warningAt(limit + 1)).isEmpty();
    assertThat(BackupSchedules.get(view, Instant.EPOCH).getError()).isEmpty();
  }

  @Test
  void thePassphraseIsSealedAndLastsAsLongAsTheSchedule() {
    schedule(60);
    commit(SecretAndConfigChanges::sweep);
    assertThat(BackupSchedules.passphrase(view, cipher)).contains("correct horse");
    assertThat(view.all(RecordKind.CONTENT) + " " + view.all(RecordKind.BACKUP_SCHEDULE))
        .doesNotContain("horse");

    commit(BackupSchedules::remove);

    assertThat(view.all(RecordKind.CONTENT)).isEmpty();
  }

  @Test
  void nothingIsScheduledWhileAManagerWouldDeleteThePassphrase() {
    var old = SampleRecords.node("id", "old").toBuilder().setManager(true);
    old.getFactsBuilder().setProtocol(1);
    commit(proposal -> proposal.put(RecordKind.NODE, old.build()));

    assertThatThrownBy(() -> schedule(60)).hasMessageContaining("upgrade the manager old first");
  }

  private Optional<String> warningAt(long seconds) {
    return BackupSchedules.warning(BackupSchedules.get(view, Instant.ofEpochSecond(seconds)));
  }

  private void schedule(long seconds) {
    BackupSchedule schedule = BackupSchedules.validate(request(seconds, "/b", 0));
    commit(proposal -> BackupSchedules.set(proposal, cipher, schedule, "correct horse"));
    commit(proposal -> BackupSchedules.recordBackup(proposal, Instant.EPOCH, "one", "/b/1"));
  }

  private void commit(Consumer<Proposal> change) {
    var proposal = new Proposal(view, Instant.EPOCH);
    change.accept(proposal);
    view.apply(view.index() + 1, proposal.toBatch().getWritesList());
  }

  private static SetBackupScheduleRequest request(long seconds, String folder, int keep) {
    return SetBackupScheduleRequest.newBuilder()
        .setInterval(ProtoTimes.proto(Duration.ofSeconds(seconds)))
        .setFolder(folder)
        .setKeep(keep)
        .build();
  }
}
