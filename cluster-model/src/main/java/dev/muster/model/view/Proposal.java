package dev.muster.model.view;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Event;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.Write;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Collects one decision's writes and events into a batch. The commit applies nothing unless every
 * record that the decision writes or relies on is still as the view showed it.
 */
public final class Proposal {
  private final ClusterView view;
  private final Instant now;
  private final String actor;
  private final Map<Key, Long> conditions = new LinkedHashMap<>();
  private final Map<Key, Write> writes = new LinkedHashMap<>();
  private final List<Event> events = new ArrayList<>();
  private Instant wakeTime = Instant.MAX;

  public Proposal(ClusterView view, Instant now) {
    this(view, now, "");
  }

  public Proposal(ClusterView view, Instant now, String actor) {
    this.actor = actor;
    this.view = view;
    this.now = now;
  }

  public ClusterView view() {
    return view;
  }

  public Instant now() {
    return now;
  }

  /** The user who asked for the change, or empty. */
  public String actor() {
    return actor;
  }

  public Timestamp timestamp() {
    return ProtoTimes.timestamp(now);
  }

  /** The record as it will be once this proposal is committed. */
  public <T> Optional<T> find(RecordKind<T> kind, String name) {
    Write write = writes.get(kind.key(name));
    if (write == null) return view.find(kind, name);
    return write.hasEntry() ? Optional.of(kind.unwrap().apply(write.getEntry())) : Optional.empty();
  }

  /** Like {@link #find}, for a record that must exist. */
  public <T> T get(RecordKind<T> kind, String name) {
    return find(kind, name).orElseThrow();
  }

  /** A service that must exist, as it will be once this proposal is committed. */
  public ServiceView service(String name) {
    return new ServiceView(get(RecordKind.SERVICE, name));
  }

  /** The records as they will be once this proposal is committed. */
  public <T> List<T> all(RecordKind<T> kind) {
    return Stream.concat(
            view.all(kind).stream().map(kind.nameOf()),
            writes.keySet().stream().filter(kind::matches).map(Key::getName))
        .distinct()
        .flatMap(name -> find(kind, name).stream())
        .toList();
  }

  /** Writes the record, unless the stored one is equal. */
  public <T> void put(RecordKind<T> kind, T value) {
    String name = kind.name(value);
    Key key = kind.key(name);
    relyOn(kind, name);
    if (view.find(kind, name).filter(value::equals).isPresent()) writes.remove(key);
    else writes.put(key, Write.newBuilder().setKey(key).setEntry(kind.wrap(value)).build());
  }

  public void delete(RecordKind<?> kind, String name) {
    Key key = kind.key(name);
    relyOn(kind, name);
    if (view.version(key) == 0) writes.remove(key);
    else writes.put(key, Write.newBuilder().setKey(key).build());
  }

  /** Makes the commit require that the record is unchanged, or still absent. */
  public void relyOn(RecordKind<?> kind, String name) {
    conditions.computeIfAbsent(kind.key(name), view::version);
  }

  public void record(Event.Builder event) {
    events.add(event.setTime(timestamp()).build());
  }

  /** Whether the time has come. If not, the decision is scheduled to run again then. */
  public boolean hasReached(Instant time) {
    if (!now.isBefore(time)) return true;
    if (time.isBefore(wakeTime)) wakeTime = time;
    return false;
  }

  /** When to decide again, even if nothing changes. */
  public Optional<Instant> wakeTime() {
    return wakeTime.equals(Instant.MAX) ? Optional.empty() : Optional.of(wakeTime);
  }

  public boolean isEmpty() {
    return writes.isEmpty() && events.isEmpty();
  }

  public Batch toBatch() {
    Batch.Builder batch = Batch.newBuilder().addAllWrites(writes.values()).addAllEvents(events);
    conditions.forEach(
        (key, version) -> batch.addConditionsBuilder().setKey(key).setVersion(version));
    return batch.build();
  }
}
