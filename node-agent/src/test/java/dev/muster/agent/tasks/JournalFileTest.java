package dev.muster.agent.tasks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.protocol.v1.JournalRecord;
import dev.muster.rules.ProtoTimes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JournalFileTest {
  @TempDir Path folder;
  private Path path;
  private JournalFile file;
  private final JournalRecord.Builder record = JournalRecord.newBuilder();

  @BeforeEach
  void write() throws IOException {
    path = folder.resolve("journal");
    file = new JournalFile(folder);
    record
        .addRetiredNetworks("old")
        .getAssignmentsBuilder()
        .getPositionBuilder()
        .setClusterId("ours");
    record.getAssignmentsBuilder().addCredentialsBuilder().setRegistry("registry.test");
    record.getAssignmentsBuilder().addServiceLoginsBuilder().setService("web");
    file.write(record.build());
  }

  @Test
  void keepsAllButCredentials() throws IOException {
    record.getAssignmentsBuilder().clearCredentials().clearServiceLogins();
    assertThat(file.read("ours")).isEqualTo(record.build());
  }

  @Test
  void givesTheNextProcessItsTimesByTheHostsClock() throws IOException {
    Duration jump = Duration.ofHours(-1);
    Instant due = Instant.parse("2030-01-01T00:00:00Z");
    record.setClockJumps(ProtoTimes.proto(jump));
    record.addTasksBuilder().setNextAttemptTime(ProtoTimes.timestamp(due));
    file.write(record.build());

    JournalRecord read = file.read("ours");

    assertThat(ProtoTimes.instant(read.getTasks(0).getNextAttemptTime())).isEqualTo(due.plus(jump));
    assertThat(read.hasClockJumps()).isFalse();
  }

  @Test
  void refusesANewerFormatUntouched() throws IOException {
    Files.writeString(path, "muster-agent 2 anything\nelse");
    assertThatThrownBy(() -> file.read("ours"))
        .hasMessageContainingAll(path.toString(), "format 2", "newer");
    assertThat(path).hasContent("muster-agent 2 anything\nelse");
  }

  @Test
  void refusesEveryTruncation() throws IOException {
    byte[] whole = Files.readAllBytes(path);
    for (int length = 0; length < whole.length; length++) {
      Files.write(path, Arrays.copyOf(whole, length));
      assertThatThrownBy(() -> file.read("ours")).hasMessageContaining("is damaged");
    }
  }

  @Test
  void refusesAnotherClustersJournal() {
    assertThatThrownBy(() -> file.read("theirs")).hasMessageContaining("belongs to cluster ours");
  }
}
