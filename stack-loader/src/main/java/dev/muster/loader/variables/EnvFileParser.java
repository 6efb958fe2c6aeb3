package dev.muster.loader.variables;

import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.SourceFile;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses env files of NAME=value lines, in Compose's dialect. Its errors never quote a value, since
 * values may be secret.
 */
public final class EnvFileParser {
  private static final Pattern NAME =
      Pattern.compile("(?:export\\h++)?([\\p{L}\\p{M}\\p{N}_.\\[\\]-]++)\\h*+(?:([=:])\\h*+|$)");
  private static final Pattern BLANK_OR_COMMENT = Pattern.compile("\\h*+(?:#.*)?", Pattern.DOTALL);
  private static final Pattern OCTAL = Pattern.compile("\\\\0(?!000)([0-3][0-7]{2})");
  private static final Pattern INDENT = Pattern.compile("\\h*+");

  private final SourceFile source;
  private final String text;
  private final Map<String, String> values;
  private final VariableInterpolator interpolator;
  private int position;
  private int line = 1;
  private final List<SourceLocation> quotedLocations = new ArrayList<>();

  private EnvFileParser(
      SourceFile source, Map<String, String> values, VariableInterpolator interpolator) {
    this.source = source;
    this.text = source.text();
    this.values = values;
    this.interpolator = interpolator.withFallback(values);
  }

  /**
   * Adds the file's variables to {@code values}. A line may refer to variables that were set before
   * it.
   *
   * @return the locations of the quoted values
   */
  public static List<SourceLocation> read(
      SourceFile source, Map<String, String> values, VariableInterpolator interpolator) {
    var file = new EnvFileParser(source, values, interpolator);
    for (; file.position < file.text.length(); file.position = file.endOfLine() + 1, file.line++) {
      interpolator.diagnostics().attempt(file::readStatement);
    }
    return file.quotedLocations;
  }

  /** Takes everything after each "=" literally, as "docker run --env-file" does. */
  public static void readRaw(
      SourceFile source, Map<String, String> values, VariableInterpolator interpolator) {
    List<String> lines = source.text().lines().map(String::stripLeading).toList();
    for (int i = 0; i < lines.size(); i++) {
      if (BLANK_OR_COMMENT.matcher(lines.get(i)).matches()) continue;
      var location = new SourceLocation(source.name(), i + 1);
      String[] parts = lines.get(i).split("=", 2);
      String name = parts[0];
      if (name.isEmpty() || name.chars().anyMatch(Character::isWhitespace)) {
        interpolator.diagnostics().error(location, "expected NAME=value");
      } else if (parts.length == 2) {
        values.put(name, parts[1]);
      } else {
        interpolator.valueOf(name, location).ifPresent(value -> values.put(name, value));
      }
    }
  }

  private void readStatement() {
    var location = new SourceLocation(source.name(), line);
    if (restOfLine(BLANK_OR_COMMENT).matches()) return;
    Matcher indent = restOfLine(INDENT);
    if (indent.lookingAt()) position = indent.end();
    Matcher start = restOfLine(NAME);
    if (!start.lookingAt()) throw new InvalidInputException(location, "expected NAME=value");
    String name = start.group(1);
    position = start.end();
    if (start.group(2) == null) {
      interpolator.valueOf(name, location).ifPresent(value -> values.put(name, value));
    } else if (text.startsWith("'", position)) {
      values.put(name, readQuoted('\'', location));
    } else {
      String value = text.startsWith("\"", position) ? readQuoted('"', location) : readUnquoted();
      values.put(name, interpolator.expand(value, location));
    }
  }

  private String readUnquoted() {
    String rest = text.substring(position, endOfLine());
    int comment = rest.indexOf(" #");
    return (comment < 0 ? rest : rest.substring(0, comment)).stripTrailing();
  }

  private String readQuoted(char quote, SourceLocation location) {
    quotedLocations.add(location);
    var value = new StringBuilder();
    Matcher octal = OCTAL.matcher(text);
    for (position++; position < text.length() && text.charAt(position) != quote; position++) {
      if (quote == '"' && octal.region(position, text.length()).lookingAt()) {
        value.append((char) Integer.parseInt(octal.group(1), 8));
        position = octal.end() - 1;
      } else if (text.charAt(position) == '\\' && position + 1 < text.length()) {
        value.append(unescape(text.charAt(++position), quote));
      } else {
        value.append(text.charAt(position));
      }
      if (text.charAt(position) == '\n') line++;
    }
    if (position == text.length())
      throw new InvalidInputException(location, "the quote is never closed");
    position++;
    if (!restOfLine(BLANK_OR_COMMENT).matches()) {
      throw new InvalidInputException(
          new SourceLocation(source.name(), line),
          "text follows the closing quote; quote the whole value");
    }
    return value.toString();
  }

  private static String unescape(char letter, char quote) {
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
    return pattern.matcher(text).region(position, endOfLine());
  }

  private int endOfLine() {
    int end = text.indexOf('\n', position);
    return end < 0 ? text.length() : end;
  }
}
