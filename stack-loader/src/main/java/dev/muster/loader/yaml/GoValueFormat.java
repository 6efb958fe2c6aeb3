package dev.muster.loader.yaml;

import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.util.Locale;

/** Formats numbers, times and durations as Go does, to match Compose's output. */
public final class GoValueFormat {
  private static final DateTimeFormatter TIME =
      new DateTimeFormatterBuilder()
          .appendPattern("uuuu-MM-dd HH:mm:ss")
          .appendFraction(ChronoField.NANO_OF_SECOND, 0, 9, true)
          .appendPattern(" xx ")
          .appendOffset("+HHMM", "UTC")
          .toFormatter(Locale.ROOT);

  private GoValueFormat() {}

  static String number(double value) {
    if (value == 0) return Math.copySign(1, value) < 0 ? "-0" : "0";
    BigDecimal shortest = BigDecimal.valueOf(value).stripTrailingZeros();
    // Java 17 prints some doubles with more digits than are needed to identify them.
    while (shortest.precision() > 1) {
      BigDecimal shorter = shortest.round(new MathContext(shortest.precision() - 1));
      if (shorter.doubleValue() != value) break;
      shortest = shorter.stripTrailingZeros();
    }
    int exponent = shortest.precision() - shortest.scale() - 1;
    if (exponent >= -4 && exponent < 6) return shortest.toPlainString();
    String mantissa = shortest.scaleByPowerOfTen(-exponent).toPlainString();
    return String.format(Locale.ROOT, "%se%+03d", mantissa, exponent);
  }

  static String time(OffsetDateTime time) {
    return TIME.format(time);
  }

  /** As in "1m30s", "24h0m0s" and "500ms". */
  public static String duration(Duration length) {
    long nanos = length.toNanos();
    if (nanos == 0) return "0s";
    if (nanos < 1_000) return nanos + "ns";
    if (nanos < 1_000_000) return scaled(nanos, 3) + "µs";
    if (nanos < 1_000_000_000) return scaled(nanos, 6) + "ms";
    String hours = length.toHours() > 0 ? length.toHours() + "h" : "";
    String minutes = length.toMinutes() > 0 ? length.toMinutesPart() + "m" : "";
    return hours + minutes + scaled(length.minusMinutes(length.toMinutes()).toNanos(), 9) + "s";
  }

  private static String scaled(long amount, int places) {
    return BigDecimal.valueOf(amount, places).stripTrailingZeros().toPlainString();
  }
}
