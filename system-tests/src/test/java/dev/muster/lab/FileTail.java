package dev.muster.lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads what has been appended to a file since this object was made. */
record FileTail(Path file, long offset) {
  static FileTail of(Path file) {
    return new FileTail(file, file.toFile().length());
  }

  String read() {
    return Unchecked.call(
        () -> {
          try (InputStream in = Files.newInputStream(file)) {
            in.skipNBytes(offset);
            return new String(in.readAllBytes(), UTF_8);
          }
        });
  }
}
