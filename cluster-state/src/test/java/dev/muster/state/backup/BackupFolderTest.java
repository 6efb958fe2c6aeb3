package dev.muster.state.backup;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BackupFolderTest {
  @Test
  void onlyThisClustersOldestBackupsAreDeleted(@TempDir Path parent) throws IOException {
    Path path = parent.resolve("made/anew");
    var folder = new BackupFolder(path, "ours");
    Path foreign = new BackupFolder(path, "theirs").write(new byte[1], Instant.EPOCH);
    Path manual = Files.createFile(path.resolve("muster-ours-before-upgrade.backup"));
    List<Path> ours = new ArrayList<>();
    for (int seconds : List.of(10, 20, 30, 5))
      ours.add(folder.write(new byte[1], Instant.ofEpochSecond(seconds)));

    folder.prune(2, ours.get(3));

    try (Stream<Path> left = Files.list(path)) {
      assertThat(left).containsExactlyInAnyOrder(foreign, manual, ours.get(2), ours.get(3));
    }
  }
}
