package dev.muster.loader.values;

import dev.muster.rules.Durations;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses sizes, file modes and durations as Compose writes them. Each method returns empty for
 * invalid text.
 */
public final class QuantityParser {
  private static final String NUMBER = "(\\d{1,19}(?:\\.\\d{0,9})?|\\.\\d{1,9})";
  private static final Pattern SIZE =
      Pattern.compile(NUMBER + " ?(?:([kmgtp])i?)?b?", Pattern.CASE_INSENSITIVE);
  private static final Pattern DAYS_OR_WEEKS = Pattern.compile("(?<![\\d.])" + NUMBER + "([dw])");

  private QuantityParser() {}

  /** Every unit is a power of 1024, with or without its "i". */
  public static Optional<Long> bytes(String text) {
    Matcher size = SIZE.matcher(text);
    if (!size.matches()) return Optional.empty();
    String unit = size.group(2);
    int power = unit == null ? 0 : 1 + "kmgtp".indexOf(unit.toLowerCase(Locale.ROOT));
    BigInteger bytes =
        new BigDecimal(size.group(1)).multiply(BigDecimal.valueOf(1024).pow(power)).toBigInteger();
    return bytes.bitLength() < Long.SIZE ? Optional.of(bytes.longValue()) : Optional.empty();
  }

  /** Parses octal file permissions. */
  public static Optional<Integer> mode(String text) {
    String digits = text.replaceFirst("^0o", "0");
    return digits.matches("0?[0-7]{1,4}")
        ? Optional.of(Integer.parseInt(digits, 8))
        : Optional.empty();
  }

  /**
   * Accepts days and weeks, as Compose does, besides the units that Muster's flags and labels take.
   */
  public static Optional<Duration> duration(String text) {
    return Durations.parse(
        DAYS_OR_WEEKS.matcher(text).replaceAll(part -> inHours(part.group(1), part.group(2))));
  }

  private static String inHours(String number, String unit) {
    long hours = Duration.ofDays(unit.equals("w") ? 7 : 1).toHours();
    return new BigDecimal(number).multiply(BigDecimal.valueOf(hours)).toPlainString() + "h";
  }
}
