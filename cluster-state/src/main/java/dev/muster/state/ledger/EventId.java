package dev.muster.state.ledger;

import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An event's id, which is also its position in the cluster's history.
 *
 * @param index the ledger index of the event's batch
 * @param ordinal the event's position within that batch
 */
record EventId(String cluster, long generation, long index, int ordinal) {
  static final Comparator<EventId> OLDEST_FIRST =
      Comparator.comparingLong(EventId::generation)
          .thenComparingLong(EventId::index)
          .thenComparingInt(EventId::ordinal);

  private static final Pattern TEXT =
      Pattern.compile("(.*)\\.(\\d{1,18})\\.(\\d{1,18})\\.(\\d{1,9})");

  static EventId parse(String text) {
    Matcher parts = TEXT.matcher(text);
    if (!parts.matches())
      throw new IllegalArgumentException("\"" + text + "\" is not an event's id");
    return new EventId(
        parts.group(1),
        Long.parseLong(parts.group(2)),
        Long.parseLong(parts.group(3)),
        Integer.parseInt(parts.group(4)));
  }

  String text() {
    return cluster + "." + generation + "." + index + "." + ordinal;
  }
}
