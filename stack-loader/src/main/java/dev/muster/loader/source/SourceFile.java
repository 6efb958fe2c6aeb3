package dev.muster.loader.source;

import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.rules.InputLimits;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;

/**
 * A file's decoded text, normalized to have no byte-order mark and only line feeds as line endings.
 *
 * @param folder the base of the file's relative paths; empty for the stack's own folder
 */
public record SourceFile(String name, String text, String folder) {
  private static final String BYTE_ORDER_MARK = "\uFEFF";

  public static SourceFile of(String name, String text) {
    checkSize(name, text.length());
    checkSize(name, text.getBytes(StandardCharsets.UTF_8).length);
    return normalize(name, text);
  }

  /** Decodes UTF-8 or UTF-16. Stops reading as soon as the size limit is exceeded. */
  public static SourceFile read(String name, InputStream in) throws IOException {
    byte[] bytes = in.readNBytes(InputLimits.FILE_BYTES + 1);
    checkSize(name, bytes.length);
    Charset charset = charsetOf(bytes);
    CharBuffer text = CharBuffer.allocate(bytes.length);
    boolean malformed = charset.newDecoder().decode(ByteBuffer.wrap(bytes), text, true).isError();
    SourceFile decoded = normalize(name, text.flip().toString());
    if (malformed) {
      throw new InvalidInputException(
          decoded.locationOf(decoded.text.length()),
          "the text is not " + charset + "; save the file as UTF-8");
    }
    int nul = decoded.text.indexOf(0);
    if (nul >= 0) {
      throw new InvalidInputException(
          decoded.locationOf(nul), "there is a NUL byte; save the file as UTF-8");
    }
    return decoded;
  }

  public SourceFile withFolder(String otherFolder) {
    return new SourceFile(name, text, otherFolder);
  }

  /** Returns the location of the line that contains this index of the text. */
  public SourceLocation locationOf(int index) {
    return new SourceLocation(
        name, 1 + (int) text.chars().limit(index).filter(c -> c == '\n').count());
  }

  private static SourceFile normalize(String name, String text) {
    String withoutBom = text.startsWith(BYTE_ORDER_MARK) ? text.substring(1) : text;
    return new SourceFile(name, withoutBom.replace("\r\n", "\n").replace('\r', '\n'), "");
  }

  // Without a byte-order mark, UTF-16 is detected by the zero byte of an initial ASCII character.
  private static Charset charsetOf(byte[] bytes) {
    if (bytes.length < 2) return StandardCharsets.UTF_8;
    int first = Byte.toUnsignedInt(bytes[0]);
    int second = Byte.toUnsignedInt(bytes[1]);
    if (first == 0 || (first == 0xFE && second == 0xFF)) return StandardCharsets.UTF_16BE;
    if (second == 0 || (first == 0xFF && second == 0xFE)) return StandardCharsets.UTF_16LE;
    return StandardCharsets.UTF_8;
  }

  private static void checkSize(String name, int bytes) {
    if (bytes > InputLimits.FILE_BYTES) {
      throw new InvalidInputException(
          new SourceLocation(name, 1),
          "the file is larger than " + (InputLimits.FILE_BYTES >> 20) + " MiB");
    }
  }
}
