package dev.muster.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Remembers in the home the latest restore that the client has seen. Sent with each request, it
 * keeps a manager from before that restore from answering.
 */
final class GenerationFile {
  private static final Pattern VALUE = Pattern.compile("[\\w.-]{1,64}/\\d{1,18}");

  private GenerationFile() {}

  static Optional<String> read(Path home) {
    try {
      return Optional.of(Files.readString(file(home)).strip()).filter(VALUE.asMatchPredicate());
    } catch (IOException neverRestored) {
      return Optional.empty();
    }
  }

  static void update(Path home, String value) throws IOException {
    if (!read(home).equals(Optional.of(value)))
      DurableFiles.write(file(home), (value + "\n").getBytes(UTF_8));
  }

  private static Path file(Path home) {
    return home.resolve("generation");
  }
}
