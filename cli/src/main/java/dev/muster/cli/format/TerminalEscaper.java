package dev.muster.cli.format;

import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * Spells out the characters with which a container, a registry or a file could move a terminal's
 * cursor or reorder its text. They become JSON's escapes, so a JSON document keeps its meaning.
 */
public final class TerminalEscaper {
  private static final Pattern STEERING =
      Pattern.compile(
          "[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f\\x{61c}\\x{200e}\\x{200f}\\x{2028}-\\x{202e}\\x{2066}-\\x{2069}]");
  private static final Pattern BREAKS = Pattern.compile("[\\r\\n\\t]+");
  private static final Pattern DECORATION = Pattern.compile("\\e\\[[0-9;]*m|\\r\\z");

  private TerminalEscaper() {}

  /** Keeps line feeds and tabs. */
  public static String lines(String text) {
    return STEERING
        .matcher(text)
        .replaceAll(found -> "\\\\u" + HexFormat.of().toHexDigits(found.group().charAt(0)));
  }

  /** For a place where a second line would pass for another entry. */
  public static String line(String text) {
    return lines(BREAKS.matcher(text).replaceAll(" "));
  }

  /** A container's line, less its colours and carriage return, which would only be clutter. */
  public static String logLine(String text) {
    return lines(DECORATION.matcher(text).replaceAll("")).replace("\n", "\\n");
  }
}
