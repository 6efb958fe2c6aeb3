package dev.muster.loader.variables;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.SourceFile;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses env files of NAME=value lines, in Compose's dialect. Its errors never quote a value, since values may be secret.
 */
public final class EnvFileParser {
  private static final Pattern NAME =
      Pattern.compile("(?:export\\h++)?([\\p{L}\\p{M}\\p{N}_.\\[\\]-]++)\\h*+(?:([=:])\\h*+|$)");
  private static final Pattern NOTHING = Pattern.compile("\\h*+(?:#.*)?", Pattern.DOTALL);
  private static final Pattern OCTAL = Pattern.compile("\\\\0(?!000)([0-3][0-7]{2})");
  private static final Pattern INDENT = Pattern.compile("\\h*+");

  private final SourceFile source;
  private final String text;
  private final Map<String, String> values;
  private final VariableInterpolator interpolation;
  private int at;
  private int line = 1;
  private final List<SourceLocation> quotes = new ArrayList<>();

  private EnvFileParser(
      SourceFile source, Map<String, String> values, VariableInterpolator interpolation) {
    this.source = source;
    this.text = source.text();
    this.values = values;
    this.interpolation = interpolation.orElse(values);
  }

  /**
   * Adds the file's variables to {@code values}. A line may refer to variables that were set before it.
   *
   * @return the locations of the quoted values
   */
  public static List<SourceLocation> read(
      SourceFile source,
      Map<String, String> values,
      VariableInterpolator interpolation,
      Diagnostics findings) {
    var file = new EnvFileParser(source, values, interpolation);
    for (; file.at < file.text.length(); file.at = file.endOfLine() + 1, file.line++) {
      findings.attempt(file::statement);
    }
    return file.quotes;
  }

  /**
   * Takes everything after each "=" literally, as "docker run --env-file" does.
   */
  public static void readRaw(
      SourceFile source,
      Map<String, String> values,
      VariableInterpolator interpolation,
      Diagnostics findings) {
    List<String> lines = source.text().lines().map(String::stripLeading).toList();
    for (int i = 0; i < lines.size(); i++) {
      if (NOTHING.matcher(lines.get(i)).matches()) continue;
      var place = new SourceLocation(source.name(), i + 1);
      String[] parts = lines.get(i).split("=", 2);
      String name = parts[0];
      if (name.isEmpty() || name.chars().anyMatch(Character::isWhitespace)) {
        findings.error(place, "expected NAME=value");
      } else if (parts.length == 2) {
        values.put(name, parts[1]);
      } else {
        interpolation.valueOf(name, place).ifPresent(value -> values.put(name, value));
      }
    }
  }

  private void statement() {
    var place = new SourceLocation(source.name(), line);
    if (restOfLine(NOTHING).matches()) return;
    Matcher indent = restOfLine(INDENT);
    if (indent.lookingAt()) at = indent.end();
    Matcher start = restOfLine(NAME);
    if (!start.lookingAt()) throw new InvalidInputException(place, "expected NAME=value");
    String name = start.group(1);
    at = start.end();
    if (start.group(2) == null) {
      interpolation.valueOf(name, place).ifPresent(value -> values.put(name, value));
    } else if (text.startsWith("'", at)) {
      values.put(name, quoted('\'', place));
    } else {
      String value = text.startsWith("\"", at) ? quoted('"', place) : unquoted();
      values.put(name, interpolation.expand(value, place));
    }
  }

  private String unquoted() {
    String rest = text.substring(at, endOfLine());
    int comment = rest.indexOf(" #");
    return (comment < 0 ? rest : rest.substring(0, comment)).stripTrailing();
  }

  private String quoted(char quote, SourceLocation place) {
    quotes.add(place);
    var value = new StringBuilder();
    Matcher octal = OCTAL.matcher(text);
    for (at++; at < text.length() && text.charAt(at) != quote; at++) {
      if (quote == '"' && octal.region(at, text.length()).lookingAt()) {
        value.append((char) Integer.parseInt(octal.group(1), 8));
        at = octal.end() - 1;
      } else if (text.charAt(at) == '\\' && at + 1 < text.length()) {
        value.append(escape(text.charAt(++at), quote));
      } else {
        value.append(text.charAt(at));
      }
      if (text.charAt(at) == '\n') line++;
    }
    if (at == text.length()) throw new InvalidInputException(place, "the quote is never closed");
    at++;
    if (!restOfLine(NOTHING).matches()) {
      throw new InvalidInputException(
          new SourceLocation(source.name(), line),
          "text follows the closing quote; quote the whole value");
    }
    return value.toString();
  }

  private static String escape(char letter, char quote) {
    if (letter == quote) return String.valueOf(quote);
    if (quote == '\'') return "\\" + letter;
    return switch (letter) {
      case 'a' -> "\007";
      case 'b' -> "\b";
      case 'f' -> "\f";
      case 'n' -> "\n";
      case 'r' -> "\r";
      case 't' -> "\t";
      case 'v' -> "\013";
      case '\\' -> "\\";
      // Doubled, because the value is interpolated next.
      case '$' -> "$$";
      default -> "\\" + letter;
    };
  }

  private Matcher restOfLine(Pattern pattern) {
    return pattern.matcher(text).region(at, endOfLine());
  }

  private int endOfLine() {
    int end = text.indexOf('\n', at);
    return end < 0 ? text.length() : end;
  }
}
