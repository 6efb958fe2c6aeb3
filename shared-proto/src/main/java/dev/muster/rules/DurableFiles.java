package dev.muster.rules;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** Atomic file writes: after a crash, a file has either its old or its new content. */
public final class DurableFiles {
  private DurableFiles() {}

  /** Replaces the file. The new file is readable only by its owner. */
  public static void write(Path file, byte[] content) throws IOException {
    Path folder = requireNonNull(file.toAbsolutePath().getParent());
    Path tempFile = Files.createTempFile(folder, "." + file.getFileName(), ".tmp");
    try {
      try (var channel = FileChannel.open(tempFile, StandardOpenOption.WRITE)) {
        var remaining = ByteBuffer.wrap(content);
        while (remaining.hasRemaining()) channel.write(remaining);
        channel.force(true);
      }
      Files.move(tempFile, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(tempFile);
    }
    sync(folder);
  }

  /** Flushes a file, or a folder so that the files created or renamed in it survive a crash. */
  public static void sync(Path path) throws IOException {
    try (var channel = FileChannel.open(path)) {
      channel.force(true);
    }
  }
}
