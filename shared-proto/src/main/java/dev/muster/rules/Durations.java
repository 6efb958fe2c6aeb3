package dev.muster.rules;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses durations as they are written in stack files, labels and flags. */
public final class Durations {
  private static final Pattern PART =
      Pattern.compile("(\\d{1,18}(?:\\.\\d{0,18})?|\\.\\d{1,18})(ns|us|µs|ms|s|m|h)");
  private static final BigDecimal MAX_NANOS = BigDecimal.valueOf(Long.MAX_VALUE);

  private Durations() {}

  /** Parses "10s", "1m30s", "1.5h" or "0". Empty for anything else, such as "-1s". */
  public static Optional<Duration> parse(String text) {
    if (text.equals("0")) return Optional.of(Duration.ZERO);
    Matcher part = PART.matcher(text);
    BigDecimal nanos = BigDecimal.ZERO;
    int at = 0;
    do {
      if (!part.region(at, text.length()).lookingAt()) return Optional.empty();
      var unit = BigDecimal.valueOf(nanosIn(part.group(2)));
      nanos = nanos.add(new BigDecimal(part.group(1)).multiply(unit));
      at = part.end();
    } while (at < text.length());
    if (nanos.compareTo(MAX_NANOS) > 0) return Optional.empty();
    return Optional.of(Duration.ofNanos(nanos.longValue()));
  }

  private static long nanosIn(String unit) {
    return switch (unit) {
      case "h" -> TimeUnit.HOURS.toNanos(1);
      case "m" -> TimeUnit.MINUTES.toNanos(1);
      case "s" -> TimeUnit.SECONDS.toNanos(1);
      case "ms" -> TimeUnit.MILLISECONDS.toNanos(1);
      case "ns" -> 1;
      default -> TimeUnit.MICROSECONDS.toNanos(1);
    };
  }
}
