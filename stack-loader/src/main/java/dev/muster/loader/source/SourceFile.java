package dev.muster.loader.source;

import com.google.common.io.CharStreams;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.rules.InputLimits;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;

/**
 * A file's decoded text, normalized to have no byte-order mark and only line feeds as line endings.
 *
 * @param folder the base of the file's relative paths; empty for the stack's own folder
 */
public record SourceFile(String name, String text, String folder) {
  private static final String BYTE_ORDER_MARK = "\uFEFF";

  /** Wraps text that a client has decoded, which may have left a byte-order mark in it. */
  public static SourceFile of(String name, String text) {
    checkSize(name, text.length());
    checkSize(name, text.getBytes(StandardCharsets.UTF_8).length);
    return withLineFeeds(name, text.startsWith(BYTE_ORDER_MARK) ? text.substring(1) : text);
  }

  /** Reads no more than the size limit. */
  public static SourceFile read(String name, InputStream in) throws IOException {
    byte[] bytes = in.readNBytes(InputLimits.FILE_BYTES + 1);
    checkSize(name, bytes.length);
    return decode(name, bytes);
  }

  /** Decodes UTF-8, or the encoding that a byte-order mark names. */
  public static SourceFile decode(String name, byte[] bytes) {
    var reader = new YamlUnicodeReader(new ByteArrayInputStream(bytes));
    try {
      SourceFile file = withLineFeeds(name, CharStreams.toString(reader));
      if (file.text.indexOf(0) >= 0) throw file.encodingError('\0', "there is a NUL byte");
      return file;
    } catch (CharacterCodingException e) {
      // The exception has no position, so the line is found by the character that replaces bad
      // bytes.
      throw withLineFeeds(name, new String(bytes, reader.getEncoding()))
          .encodingError('\uFFFD', "the text is not " + reader.getEncoding());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public SourceFile withFolder(String otherFolder) {
    return new SourceFile(name, text, otherFolder);
  }

  /** Returns the location of the line that contains this index of the text. */
  public SourceLocation locationOf(int index) {
    return new SourceLocation(
        name, 1 + (int) text.chars().limit(index).filter(c -> c == '\n').count());
  }

  private InvalidInputException encodingError(char at, String cause) {
    return new InvalidInputException(
        locationOf(text.indexOf(at)), cause + "; save the file as UTF-8");
  }

  private static SourceFile withLineFeeds(String name, String text) {
    return new SourceFile(name, text.replace("\r\n", "\n").replace('\r', '\n'), "");
  }

  private static void checkSize(String name, int bytes) {
    if (bytes > InputLimits.FILE_BYTES) {
      throw new InvalidInputException(
          new SourceLocation(name, 1),
          "the file is larger than " + (InputLimits.FILE_BYTES >> 20) + " MiB");
    }
  }
}
