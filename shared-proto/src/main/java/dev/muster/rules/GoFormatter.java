package dev.muster.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Turns a template's values into text, as Go's package fmt does. Where that would print a complaint
 * such as "%!d(string=2)", this throws an {@link IllegalArgumentException}.
 */
final class GoFormatter {
  /** The characters that quoted text writes as a backslash and a letter, and those letters. */
  static final String ESCAPED = "\007\b\f\n\r\t\013\\\"";

  static final String ESCAPE_LETTERS = "abfnrtv\\\"";

  private static final Pattern DIRECTIVE =
      Pattern.compile("(?s)%([-+0]*+)(\\d{0,4}+)(?:\\.(\\d{1,4}+))?(.?)");
  private static final Pattern PRINTABLE = Pattern.compile("[\\p{L}\\p{M}\\p{N}\\p{P}\\p{S} ]");

  private GoFormatter() {}

  /** Puts a space between two values if neither is text. */
  static String print(List<Object> values) {
    var out = new StringBuilder();
    Object previous = "";
    for (Object value : values) {
      if (!(previous instanceof String) && !(value instanceof String)) out.append(' ');
      GoTemplate.checkLength(out.append(value).length());
      previous = value;
    }
    return out.toString();
  }

  static String println(List<Object> values) {
    String spaced = print(values.stream().flatMap(value -> Stream.of(" ", value)).skip(1).toList());
    return spaced + "\n";
  }

  static String printf(String format, List<Object> values) {
    if (format.isEmpty() && !values.isEmpty())
      throw new GoFunctions.UnfitValueException("printf has an empty format", "");
    Iterator<Object> remaining = values.iterator();
    var out = new StringBuilder();
    Matcher directive = DIRECTIVE.matcher(format);
    while (directive.find()) {
      directive.appendReplacement(out, "");
      if (directive.group(4).equals("%")) out.append('%');
      else if (remaining.hasNext()) out.append(format(directive, remaining.next()));
      else throw new IllegalArgumentException("printf has too few values for its format");
      GoTemplate.checkLength(out.length());
    }
    if (remaining.hasNext())
      throw new IllegalArgumentException("printf has too many values for its format");
    return directive.appendTail(out).toString();
  }

  static String escapeJavaScript(String text) {
    return escape(
        text,
        code -> {
          if ("\\'\"".indexOf(code) >= 0) return "\\" + (char) code;
          boolean plain = "<>&=".indexOf(code) < 0 && (code == 0x7f || isPrintable(code));
          return plain ? Character.toString(code) : "\\u%04X".formatted(code);
        });
  }

  private static String format(Matcher directive, Object value) {
    String flags = directive.group(1);
    int width = directive.group(2).isEmpty() ? 0 : Integer.parseInt(directive.group(2));
    int precision = directive.group(3) == null ? -1 : Integer.parseInt(directive.group(3));
    String verb = directive.group(4);
    boolean zeros = flags.contains("0") && !flags.contains("-");
    String text;
    if (value instanceof Long number && verb.matches("[vdxXob]")) {
      String sign = number < 0 ? "-" : flags.contains("+") && !verb.equals("v") ? "+" : "";
      int digits = precision >= 0 ? precision : zeros ? width - sign.length() : 0;
      text = sign + Strings.padStart(digits(verb, Math.abs(number)), digits, '0');
      zeros = false;
    } else if (value instanceof String string && verb.matches("[vsqxX]") && !flags.contains("+")) {
      text = formatText(verb, string, precision);
    } else if (value instanceof Boolean
        ? verb.matches("[vt]")
        : directive.group().matches("%[vs]") && value instanceof Record) {
      text = value.toString();
    } else {
      throw new IllegalArgumentException(
          "printf cannot format "
              + GoValues.kind(value)
              + " in that way; it has %s, %q and %x for text, %d, %x, %o and %b for numbers, %t and %v");
    }
    String padding =
        (zeros ? "0" : " ").repeat(Math.max(0, width - text.codePointCount(0, text.length())));
    return flags.contains("-") ? text + padding : padding + text;
  }

  private static String digits(String verb, long number) {
    return switch (verb) {
      case "x" -> Long.toHexString(number);
      case "X" -> Long.toHexString(number).toUpperCase(Locale.ROOT);
      case "o" -> Long.toOctalString(number);
      case "b" -> Long.toBinaryString(number);
      default -> Long.toString(number);
    };
  }

  private static String formatText(String verb, String text, int precision) {
    if (verb.equalsIgnoreCase("x")) {
      byte[] bytes = text.getBytes(UTF_8);
      HexFormat hex = verb.equals("x") ? HexFormat.of() : HexFormat.of().withUpperCase();
      return hex.formatHex(
          bytes, 0, precision < 0 ? bytes.length : Math.min(precision, bytes.length));
    }
    boolean whole = precision < 0 || precision >= text.codePointCount(0, text.length());
    String shown = whole ? text : text.substring(0, text.offsetByCodePoints(0, precision));
    return verb.equals("q") ? '"' + escape(shown, GoFormatter::quote) + '"' : shown;
  }

  private static String quote(int code) {
    int known = ESCAPED.indexOf(code);
    if (known >= 0) return "\\" + ESCAPE_LETTERS.charAt(known);
    if (isPrintable(code)) return Character.toString(code);
    if (code < 0x80) return "\\x%02x".formatted(code);
    return Character.isBmpCodePoint(code) ? "\\u%04x".formatted(code) : "\\U%08x".formatted(code);
  }

  private static boolean isPrintable(int code) {
    return (code >= ' ' && code <= '~') || PRINTABLE.matcher(Character.toString(code)).matches();
  }

  private static String escape(String text, IntFunction<String> spelling) {
    var out = new StringBuilder();
    text.codePoints()
        .forEach(code -> GoTemplate.checkLength(out.append(spelling.apply(code)).length()));
    return out.toString();
  }
}
