package dev.muster.rules;

import com.google.common.primitives.Ints;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The fields of a cron expression, as local times with no time zone. The dialect is
 * swarm-cronjob's, whose expressions must keep their meaning: seconds may come first, "?" is "*",
 * "5/15" runs to the field's end, and a day field with a step counts as given. cron-utils refuses
 * some of that dialect, such as "sun-tue", and its errors do not say which field is wrong.
 */
final class CronExpression {
  private enum Field {
    SECOND("second", 0, 59, ""),
    MINUTE("minute", 0, 59, ""),
    HOUR("hour", 0, 23, ""),
    DAY("day of the month", 1, 31, ""),
    MONTH("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    WEEKDAY("day of the week", 0, 6, "sun mon tue wed thu fri sat");

    private final String title;
    private final int first;
    private final int last;
    private final String names;

    Field(String title, int first, int last, String names) {
      this.title = title;
      this.first = first;
      this.last = last;
      this.names = names;
    }
  }

  private static final Pattern ITEM =
      Pattern.compile("(?:[*?]|(\\w{1,9})(?:-(\\w{1,9}))?)(?:/(\\d{1,9}))?");
  private static final int SUNDAY = 7;
  // The longest wait for a 29 February.
  private static final int YEARS_SEARCHED = 8;

  private final Map<Field, BitSet> values = new EnumMap<>(Field.class);
  private final Set<Field> wildcards = EnumSet.noneOf(Field.class);

  /** Throws an {@link IllegalArgumentException} that names the field which is wrong. */
  CronExpression(String text) {
    List<String> words = new ArrayList<>(List.of(text.toLowerCase(Locale.ROOT).split("\\s+", -1)));
    if (words.size() == Field.values().length - 1) words.add(0, "0");
    if (words.size() != Field.values().length)
      throw new IllegalArgumentException(
          "write five fields (minute, hour, day, month, weekday), or six with seconds first");
    Iterator<String> word = words.iterator();
    for (Field field : Field.values()) {
      var chosen = new BitSet();
      for (String item : word.next().split(",", -1)) addItem(field, item, chosen);
      values.put(field, chosen);
    }
  }

  boolean matchesEveryHour() {
    return values(Field.HOUR).nextClearBit(0) > Field.HOUR.last;
  }

  /** The first matching time from this one on. Empty if the expression names no day that exists. */
  Optional<LocalDateTime> firstFrom(LocalDateTime start) {
    LocalDateTime end = start.plusYears(YEARS_SEARCHED);
    LocalDateTime time = start;
    while (!time.isAfter(end)) {
      if (!matches(time.toLocalDate())) time = time.truncatedTo(ChronoUnit.DAYS).plusDays(1);
      else if (!values(Field.HOUR).get(time.getHour()))
        time = time.truncatedTo(ChronoUnit.HOURS).plusHours(1);
      else if (!values(Field.MINUTE).get(time.getMinute()))
        time = time.truncatedTo(ChronoUnit.MINUTES).plusMinutes(1);
      else if (!values(Field.SECOND).get(time.getSecond())) time = time.plusSeconds(1);
      else return Optional.of(time);
    }
    return Optional.empty();
  }

  private boolean matches(LocalDate date) {
    boolean day = values(Field.DAY).get(date.getDayOfMonth());
    boolean weekday = values(Field.WEEKDAY).get(date.getDayOfWeek().getValue() % SUNDAY);
    boolean bothGiven = !wildcards.contains(Field.DAY) && !wildcards.contains(Field.WEEKDAY);
    return values(Field.MONTH).get(date.getMonthValue())
        && (bothGiven ? day || weekday : day && weekday);
  }

  private BitSet values(Field field) {
    return Objects.requireNonNull(values.get(field));
  }

  private void addItem(Field field, String item, BitSet chosen) {
    Matcher parts = ITEM.matcher(item);
    if (!parts.matches()) throw error(field, item, "is not a value, a range or a step");
    int step = parts.group(3) == null ? 1 : Integer.parseInt(parts.group(3));
    if (step == 0) throw error(field, item, "has a step of 0");
    int from = field.first;
    int to = field.last;
    if (parts.group(1) != null) {
      from = number(field, parts.group(1));
      if (parts.group(2) != null) to = number(field, parts.group(2));
      else if (parts.group(3) == null) to = from;
    } else if (step == 1) {
      wildcards.add(field);
    }
    if (field == Field.WEEKDAY && to == 0 && from > 0) to = SUNDAY;
    if (from > to) throw error(field, item, "ends before it begins");
    for (int value = from; value <= to; value += step)
      chosen.set(field == Field.WEEKDAY ? value % SUNDAY : value);
  }

  private static int number(Field field, String word) {
    int named = List.of(field.names.split(" ", -1)).indexOf(word);
    if (named >= 0) return field.first + named;
    int last = field == Field.WEEKDAY ? SUNDAY : field.last;
    Integer number = Ints.tryParse(word);
    if (number == null || number < field.first || number > last)
      throw error(field, word, "is not from " + field.first + " to " + last);
    return number;
  }

  private static IllegalArgumentException error(Field field, String text, String complaint) {
    return new IllegalArgumentException("the " + field.title + " '" + text + "' " + complaint);
  }
}
