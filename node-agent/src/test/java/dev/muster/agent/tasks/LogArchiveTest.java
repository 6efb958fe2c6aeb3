package dev.muster.agent.tasks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.api.v1.LogLine;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogArchiveTest {
  private static final String TEN_KB = "x".repeat(10_000);

  private final Vertx vertx = Vertx.vertx();
  private final Context context = vertx.getOrCreateContext();
  @TempDir Path folder;
  private LogArchive archive;

  @BeforeEach
  void open() throws IOException {
    archive = LogArchive.open(context, folder, new LogArchive.Limits(3, 25_000, 45_000));
  }

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void aTaskKeepsItsLatestAttemptsByNumberAndBySize() throws IOException {
    for (int attempt = 1; attempt <= 5; attempt++) {
      keep("small", attempt, "line");
      keep("large", attempt, TEN_KB);
    }

    assertThat(attempts("small")).containsExactly(3, 4, 5);
    assertThat(attempts("large")).containsExactly(4, 5);
    assertThat(files()).hasSize(5);
  }

  @Test
  void aFullNodeDropsItsOldestLogs() throws IOException {
    List.of("a", "b", "c", "d", "e").forEach(task -> keep(task, 1, TEN_KB));

    assertThat(attempts("a")).isEmpty();
    assertThat(files()).hasSize(4);
  }

  @Test
  void aLogThatArrivesAfterItsTaskIsGoneIsNotKept() throws IOException {
    archive.retain(Set.of("other"));

    keep("a", 1, "line");

    assertThat(files()).isEmpty();
  }

  @Test
  void aFileThatWasCutShortGivesTheLinesThatItHas() throws IOException {
    keep("a", 1, "one", "two", "three");
    Path file = files().get(0);
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) - 2));
    open();

    List<LogLine> lines = new ArrayList<>();
    archive
        .read(
            archive.entriesOf("a").get(0),
            0,
            batch -> Future.succeededFuture(lines.addAll(batch)).mapEmpty())
        .await();

    assertThat(lines).extracting(LogLine::getText).containsExactly("one", "two");
  }

  @Test
  void aDiskThatRefusesIsNoFailure() throws IOException {
    archive = LogArchive.open(context, Files.createFile(folder.resolve("not-a-folder")));

    keep("a", 1, "line");

    assertThat(attempts("a")).isEmpty();
  }

  private void keep(String taskId, int attempt, String... lines) {
    var container =
        new ObservedContainer(
            taskId + attempt,
            attempt,
            ObservedContainer.State.EXITED,
            Instant.EPOCH,
            Optional.empty(),
            Duration.ZERO,
            "",
            Map.of(),
            List.of(),
            Map.of(),
            Optional.empty());
    archive
        .save(
            taskId,
            container,
            Stream.of(lines).map(text -> LogLine.newBuilder().setText(text).build()).toList())
        .await();
  }

  private List<Integer> attempts(String taskId) {
    return archive.entriesOf(taskId).stream().map(LogArchive.Entry::attempt).toList();
  }

  private List<Path> files() throws IOException {
    archive.whenDeleted().await();
    try (Stream<Path> files = Files.list(folder)) {
      return files.toList();
    }
  }
}
