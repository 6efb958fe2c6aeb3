package dev.muster.loader.yaml;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Strings;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Recognizes numbers, booleans and timestamps in unquoted YAML scalars, as Compose does. Integers
 * follow YAML 1.1.
 */
public final class PlainScalarParser {
  private static final int MAX_LENGTH = 128;
  private static final Set<String> BOOLEANS =
      Set.of("true", "True", "TRUE", "false", "False", "FALSE");
  private static final Pattern INTEGER =
      Pattern.compile("([-+]?)(?:0[xX](\\p{XDigit}+)|0[oO]?([0-7]+)|0[bB]([01]+)|([1-9]\\d*|0))");
  private static final int[] RADIX_OF_GROUP = {16, 8, 2, 10};
  private static final Pattern FRACTION =
      Pattern.compile("[-+]?(\\.\\d+|\\d+(\\.\\d*)?)([eE][-+]?\\d+)?");
  private static final Pattern TIME =
      Pattern.compile(
          "(\\d{4})-(\\d\\d?)-(\\d\\d?)(?:([Tt ])(\\d\\d?):(\\d\\d?):(\\d\\d?)(?:\\.(\\d{1,9}))?(Z|[-+]\\d\\d:\\d\\d)?)?");

  private PlainScalarParser() {}

  /** A Boolean, a BigInteger, a Double, an OffsetDateTime, or else the text. */
  public static Object parse(YamlValue.Scalar scalar) {
    String text = scalar.text();
    if (!scalar.plain() || text.isEmpty() || text.length() > MAX_LENGTH) return text;
    if (BOOLEANS.contains(text)) return Boolean.valueOf(text);
    if ("+-.0123456789".indexOf(text.charAt(0)) < 0) return text;
    String digits = text.replace("_", "");
    return integer(digits).or(() -> fraction(digits)).or(() -> time(text)).orElse(text);
  }

  /** The value as Compose would print it: "1.10" is "1.1", "010" is "8" and "True" is "true". */
  public static String canonicalText(YamlValue.Scalar scalar) {
    Object value = parse(scalar);
    if (value instanceof Double number) return GoValueFormat.number(number);
    return value instanceof OffsetDateTime time ? GoValueFormat.time(time) : value.toString();
  }

  private static Optional<Object> integer(String text) {
    Matcher parts = INTEGER.matcher(text);
    if (!parts.matches()) return Optional.empty();
    int group = 2;
    while (parts.group(group) == null) group++;
    var number = new BigInteger(parts.group(1) + parts.group(group), RADIX_OF_GROUP[group - 2]);
    boolean fits = number.bitLength() <= (number.signum() < 0 ? Long.SIZE - 1 : Long.SIZE);
    return fits ? Optional.of(number) : Optional.empty();
  }

  private static Optional<Object> fraction(String text) {
    if (!FRACTION.matcher(text).matches()) return Optional.empty();
    double number = Double.parseDouble(text);
    return Double.isFinite(number) ? Optional.of(number) : Optional.empty();
  }

  private static Optional<Object> time(String text) {
    Matcher parts = TIME.matcher(text);
    // A timestamp must have a zone if, and only if, a T separates its date and time.
    if (!parts.matches() || (parts.group(9) != null) != "T".equalsIgnoreCase(parts.group(4))) {
      return Optional.empty();
    }
    IntUnaryOperator part = group -> Integer.parseInt(requireNonNullElse(parts.group(group), "0"));
    int nanos = Integer.parseInt(Strings.padEnd(Strings.nullToEmpty(parts.group(8)), 9, '0'));
    try {
      return Optional.of(
          LocalDate.of(part.applyAsInt(1), part.applyAsInt(2), part.applyAsInt(3))
              .atTime(part.applyAsInt(5), part.applyAsInt(6), part.applyAsInt(7), nanos)
              .atOffset(ZoneOffset.of(requireNonNullElse(parts.group(9), "Z"))));
    } catch (DateTimeException noSuchDay) {
      return Optional.empty();
    }
  }
}
