package dev.muster.state.ledger;

import dev.muster.api.v1.Event;
import dev.muster.store.v1.ClusterRecord;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The most recent events. It also remembers the last event that it dropped, so that a reader can be
 * told of a gap.
 */
final class EventRingBuffer {
  static final int CAPACITY = 10_000;

  private final NavigableMap<EventId, Event> events = new TreeMap<>(EventId.OLDEST_FIRST);
  private @Nullable EventId lastDropped;

  EventRingBuffer(List<Event> kept, String lastDropped) {
    kept.forEach(event -> events.put(EventId.parse(event.getId()), event));
    this.lastDropped = lastDropped.isEmpty() ? null : EventId.parse(lastDropped);
  }

  /** Assigns ids to one batch's events and appends them. */
  void add(ClusterRecord cluster, long index, List<Event> batch) {
    for (int ordinal = 0; ordinal < batch.size(); ordinal++) {
      var id = new EventId(cluster.getId(), cluster.getGeneration(), index, ordinal);
      events.put(id, batch.get(ordinal).toBuilder().setId(id.text()).build());
      if (events.size() > CAPACITY) lastDropped = events.pollFirstEntry().getKey();
    }
  }

  Optional<List<Event>> after(String after, ClusterRecord cluster, long upToIndex, int limit) {
    NavigableMap<EventId, Event> following = events;
    if (!after.isEmpty()) {
      EventId id = EventId.parse(after);
      // A restored ledger holds the events in its backup, but not the later ones of that
      // generation.
      boolean known = id.generation() == cluster.getGeneration() || events.containsKey(id);
      boolean gap = lastDropped != null && EventId.OLDEST_FIRST.compare(id, lastDropped) < 0;
      if (!id.cluster().equals(cluster.getId()) || !known || gap) return Optional.empty();
      following = events.tailMap(id, false);
    }
    // A stream would first count the whole tail.
    List<Event> found = new ArrayList<>();
    for (Map.Entry<EventId, Event> event : following.entrySet()) {
      if (found.size() >= limit || event.getKey().index() > upToIndex) break;
      found.add(event.getValue());
    }
    return Optional.of(found);
  }

  Collection<Event> all() {
    return events.values();
  }

  String lastDropped() {
    return lastDropped == null ? "" : lastDropped.text();
  }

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
}
