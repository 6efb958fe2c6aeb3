package dev.muster.cli.format;

import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * Escapes the characters with which a container, a registry or a file could move a terminal's
 * cursor or reorder its text. It uses JSON's escapes, so a JSON document keeps its meaning.
 */
public final class TerminalEscaper {
  private static final Pattern CONTROL_CHARACTERS =
      Pattern.compile(
          "[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f\\x{61c}\\x{200e}\\x{200f}\\x{2028}-\\x{202e}\\x{2066}-\\x{2069}]");
  private static final Pattern LINE_BREAKS = Pattern.compile("[\\r\\n\\t]+");
  private static final Pattern COLOURS_AND_FINAL_CR = Pattern.compile("\\e\\[[0-9;]*m|\\r\\z");

  private TerminalEscaper() {}

  /** Escapes the text, but keeps line feeds and tabs. */
  public static String escape(String text) {
    return CONTROL_CHARACTERS
        .matcher(text)
        .replaceAll(found -> "\\\\u" + HexFormat.of().toHexDigits(found.group().charAt(0)));
  }

  /** Escapes the text and joins its lines, so that a second line cannot pass for another entry. */
  public static String escapeSingleLine(String text) {
    return escape(LINE_BREAKS.matcher(text).replaceAll(" "));
  }

  /** Escapes a container's log line, first dropping colour codes and a final carriage return. */
  public static String escapeLogLine(String text) {
    return escape(COLOURS_AND_FINAL_CR.matcher(text).replaceAll("")).replace("\n", "\\n");
  }
}
