package dev.muster.rules;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The due times of a schedule: a cron expression in a time zone, or a fixed interval. */
public final class CronSchedule {
  private static final Pattern ZONE_PREFIX = Pattern.compile("(?:CRON_)?TZ=(\\S*)\\s*(.*)");
  private static final String EVERY = "@every ";
  private static final Map<String, String> SHORTHANDS =
      Map.of(
          "@yearly", "0 0 1 1 *",
          "@annually", "0 0 1 1 *",
          "@monthly", "0 0 1 * *",
          "@weekly", "0 0 * * 0",
          "@daily", "0 0 * * *",
          "@midnight", "0 0 * * *",
          "@hourly", "0 * * * *");

  private final String expression;
  private final ZoneId zone;
  private final Function<Instant, Optional<Instant>> next;

  private CronSchedule(String expression, ZoneId zone, Function<Instant, Optional<Instant>> next) {
    this.expression = expression;
    this.zone = zone;
    this.next = next;
  }

  /**
   * Throws an {@link IllegalArgumentException} that says what is wrong.
   *
   * @param zoneName the time zone, unless the text names one. Empty for UTC
   */
  public static CronSchedule parse(String text, String zoneName) {
    String expression = text.replaceAll("[\\s\\h]+", " ").strip();
    String name = zoneName.isEmpty() ? "UTC" : zoneName;
    Matcher prefixed = ZONE_PREFIX.matcher(expression);
    if (prefixed.matches()) {
      name = prefixed.group(1);
      expression = prefixed.group(2);
    }
    if (!isZone(name))
      throw new IllegalArgumentException("'" + name + "' is not a time zone such as Europe/Berlin");
    ZoneId zone = ZoneId.of(name);
    if (expression.startsWith(EVERY))
      return new CronSchedule(expression, zone, every(expression.substring(EVERY.length())));
    if (expression.startsWith("@") && !SHORTHANDS.containsKey(expression))
      throw new IllegalArgumentException(
          "'%s' is none of @every DURATION, %s"
              .formatted(expression, String.join(", ", new TreeSet<>(SHORTHANDS.keySet()))));
    var fields = new CronExpression(SHORTHANDS.getOrDefault(expression, expression));
    if (fields.firstFrom(LocalDate.EPOCH.atStartOfDay()).isEmpty())
      throw new IllegalArgumentException("none of its months has that day");
    return new CronSchedule(expression, zone, after -> inZone(fields, zone.getRules(), after));
  }

  static boolean isZone(String name) {
    try {
      var unused = ZoneId.of(name);
      return true;
    } catch (DateTimeException unknown) {
      return false;
    }
  }

  public String expression() {
    return expression;
  }

  public ZoneId zone() {
    return zone;
  }

  /** The first due time after this one. */
  public Optional<Instant> next(Instant after) {
    return next.apply(after);
  }

  /**
   * The last due time up to now, given one that has passed. Its cost is not that of all between.
   */
  public Instant latest(Instant due, Instant now) {
    Instant latest = due;
    for (Duration back = Duration.ofSeconds(1);
        now.minus(back).isAfter(latest);
        back = back.multipliedBy(2))
      latest = next(now.minus(back)).filter(time -> !time.isAfter(now)).orElse(latest);
    while (true) {
      Optional<Instant> later = next(latest).filter(time -> !time.isAfter(now));
      if (later.isEmpty()) return latest;
      latest = later.get();
    }
  }

  @Override
  public String toString() {
    return expression + " (" + zone.getId() + ")";
  }

  private static Function<Instant, Optional<Instant>> every(String interval) {
    long seconds = Durations.parse(interval).map(Duration::toSeconds).orElse(0L);
    if (seconds == 0)
      throw new IllegalArgumentException(
          "'" + interval + "' is not a duration of a second or more");
    return after ->
        Optional.of(Instant.ofEpochSecond((after.getEpochSecond() / seconds + 1) * seconds));
  }

  /**
   * Searches one period between two changes of the clocks at a time. A time of day is due once a
   * day, even if the clocks skip or repeat it. What is due every hour follows real time instead.
   */
  private static Optional<Instant> inZone(CronExpression fields, ZoneRules rules, Instant after) {
    boolean timeOfDay = !fields.matchesEveryHour();
    Instant from = after.truncatedTo(ChronoUnit.SECONDS).plusSeconds(1);
    // The period of the second before, so that a gap which ends just then is not passed over.
    Instant inPeriod = after;
    while (true) {
      ZoneOffset offset = rules.getOffset(inPeriod);
      LocalDateTime match = fields.firstFrom(LocalDateTime.ofInstant(from, offset)).orElse(null);
      if (match == null) return Optional.empty();
      Instant time = match.toInstant(offset);
      ZoneOffsetTransition change = rules.nextTransition(inPeriod);
      if (change != null && !time.isBefore(change.getInstant())) {
        if (timeOfDay && match.isBefore(change.getDateTimeAfter()))
          return Optional.of(change.getInstant());
        from = change.getInstant();
        inPeriod = from;
      } else if (timeOfDay && !rules.getOffset(match).equals(offset)) {
        // For a time that comes twice, the rules give the offset of the first.
        from = time.plusSeconds(1);
      } else {
        return Optional.of(time);
      }
    }
  }
}
