package dev.muster.cli.images;

import static java.util.Objects.requireNonNullElse;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A private folder that goes when it is closed, or when the user interrupts the command. */
final class TemporaryFolder implements Closeable {
  private final Path path = Files.createTempDirectory(parent(), "muster");
  private final Thread onInterrupt = new Thread(this::delete);

  TemporaryFolder() throws IOException {
    Runtime.getRuntime().addShutdownHook(onInterrupt);
  }

  /** Java itself ignores TMPDIR, and an exported image may not fit in /tmp. */
  private static Path parent() {
    String chosen = requireNonNullElse(System.getenv("TMPDIR"), "");
    return Path.of(chosen.isEmpty() ? System.getProperty("java.io.tmpdir") : chosen);
  }

  Path path() {
    return path;
  }

  @Override
  public void close() {
    delete();
    Runtime.getRuntime().removeShutdownHook(onInterrupt);
  }

  private void delete() {
    try {
      MoreFiles.deleteRecursively(path, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException ignored) {
      // The system clears its temporary files in time.
    }
  }
}
