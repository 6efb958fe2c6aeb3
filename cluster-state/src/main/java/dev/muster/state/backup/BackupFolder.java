package dev.muster.state.backup;

import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The folder that holds one cluster's scheduled backups. Files with other names are never touched.
 * Every call blocks.
 */
public record BackupFolder(Path path, String cluster) {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuuMMdd'T'HHmmss'Z'", Locale.ROOT).withZone(ZoneOffset.UTC);

  /** Creates the folder if it is missing, and returns the new file. */
  public Path write(byte[] backup, Instant time) throws IOException {
    if (!Files.isDirectory(path))
      Files.createDirectories(
          path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Path file = path.resolve("muster-" + cluster + "-" + TIME.format(time) + ".backup");
    DurableFiles.write(file, backup);
    return file;
  }

  /** Deletes the oldest backups beyond this many. The latest stays even if the clock went back. */
  public void prune(int keep, Path latest) throws IOException {
    Predicate<String> isBackup =
        Pattern.compile("muster-" + Pattern.quote(cluster) + "-\\d{8}T\\d{6}Z\\.backup")
            .asMatchPredicate();
    try (Stream<Path> files = Files.list(path)) {
      List<Path> surplus =
          files
              .filter(file -> isBackup.test(file.getFileName().toString()) && !file.equals(latest))
              .sorted(Comparator.reverseOrder())
              .skip(keep - 1L)
              .toList();
      for (Path file : surplus) Files.deleteIfExists(file);
    }
  }
}
