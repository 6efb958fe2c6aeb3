package dev.muster.state.hazelcast;

import static java.util.stream.Collectors.toSet;

import com.hazelcast.map.listener.EntryAddedListener;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.store.v1.CacheDelta;
import dev.muster.store.v1.CacheItem;
import dev.muster.store.v1.CachePosition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the cache on its own thread, and gives a {@link Sink} a consistent snapshot followed by
 * every delta in order. Hazelcast's entry events only cut the delay: they may be lost, repeated or
 * out of order, so the reader also polls.
 */
public final class CacheReader implements AutoCloseable {
  private static final int EVENT_QUEUE_SIZE = 1_024;

  /** Receives snapshots and deltas. A sink may block, and the reader then catches up later. */
  public interface Sink {
    void loadSnapshot(long index, CacheContents contents) throws InterruptedException;

    void applyDelta(CacheDelta delta) throws InterruptedException;

    /** Called after each poll, once the sink has received everything in the cache. */
    default void onCaughtUp() {}
  }

  private final Supplier<HazelcastMaps> source;
  private final Sink sink;
  private final PeriodicWorker worker;
  private final BlockingQueue<byte[]> received = new ArrayBlockingQueue<>(EVENT_QUEUE_SIZE);
  private final AtomicBoolean reloading = new AtomicBoolean();
  private CachePosition position = CachePosition.getDefaultInstance();
  private @Nullable Subscription subscription;

  private record Subscription(HazelcastMaps maps, UUID id) {}

  /**
   * Creates a reader, which does nothing until it is started.
   *
   * @param source supplies the current Hazelcast connection, or throws if there is none
   */
  public CacheReader(Supplier<HazelcastMaps> source, Sink sink, Duration pollPeriod) {
    this.source = source;
    this.sink = sink;
    worker =
        new PeriodicWorker(
            "muster-cache-reader",
            "reading the cluster's state from Hazelcast",
            pollPeriod,
            this::step);
  }

  public void start() {
    worker.start();
  }

  /** Makes the reader send the sink a full snapshot again. Safe to call from any thread. */
  public void reload() {
    reloading.set(true);
    worker.wake();
  }

  @Override
  public void close() {
    worker.stop();
  }

  void onDeltaEvent(byte[] delta) {
    // If the queue is full, the delta is fetched from the feed later, like a lost event.
    boolean unused = received.offer(delta);
    worker.wake();
  }

  private void step(boolean pollDue) throws InterruptedException {
    boolean mustPoll = pollDue;
    if (reloading.getAndSet(false)) {
      position = position.toBuilder().clearBuild().build();
      mustPoll = true;
    }
    List<byte[]> deltas = new ArrayList<>();
    received.drainTo(deltas);
    for (byte[] bytes : deltas) {
      CacheDelta delta = HazelcastMaps.parse(CacheDelta.parser(), bytes);
      if (follows(delta, position)) applyDelta(delta);
      else mustPoll |= !hasReached(delta.getPosition());
    }
    if (mustPoll) poll(source.get());
  }

  private void poll(HazelcastMaps maps) throws InterruptedException {
    if (subscription == null || !subscription.maps().equals(maps)) subscribe(maps);
    Optional<CachePosition> head = maps.head();
    if (head.isEmpty()) return;
    while (!hasReached(head.get())) {
      byte[] bytes = maps.feed().get(position.getSequence() + 1);
      CacheDelta next = bytes == null ? null : HazelcastMaps.parse(CacheDelta.parser(), bytes);
      if (next == null || !follows(next, position)) {
        // Whatever lost the deltas may also have lost the listener.
        subscribe(maps);
        loadSnapshot(maps, head.get());
        break;
      }
      applyDelta(next);
    }
    sink.onCaughtUp();
  }

  private void loadSnapshot(HazelcastMaps maps, CachePosition head) throws InterruptedException {
    var contents = new CacheContents();
    for (Map.Entry<String, byte[]> item : maps.items().entrySet()) {
      contents.set(item.getKey(), HazelcastMaps.parse(CacheItem.parser(), item.getValue()));
    }
    CachePosition loaded = replay(maps, head, contents);
    if (contents.digest() != loaded.getDigest())
      throw new IllegalStateException("the cache is incomplete");
    if (loaded.getIndex() < position.getIndex()) {
      throw new IllegalStateException(
          "the cache is at index %d, and this process has seen %d"
              .formatted(loaded.getIndex(), position.getIndex()));
    }
    sink.loadSnapshot(loaded.getIndex(), contents);
    position = loaded;
  }

  /** Applies every delta that may have changed the items while they were being read. */
  private static CachePosition replay(
      HazelcastMaps maps, CachePosition from, CacheContents contents) {
    // The head may have moved on since, and the items can be one delta ahead of it.
    long last = maps.head().orElse(from).getSequence() + 1;
    Set<Long> sequences =
        LongStream.rangeClosed(from.getSequence() + 1, last).boxed().collect(toSet());
    CachePosition at = from;
    for (byte[] bytes : new TreeMap<>(maps.feed().getAll(sequences)).values()) {
      CacheDelta delta = HazelcastMaps.parse(CacheDelta.parser(), bytes);
      if (!follows(delta, at)) break;
      contents.apply(delta);
      at = delta.getPosition();
    }
    return at;
  }

  private void subscribe(HazelcastMaps maps) {
    if (subscription != null && subscription.maps().equals(maps))
      maps.feed().removeEntryListener(subscription.id());
    subscription = null;
    EntryAddedListener<Long, byte[]> listener = event -> onDeltaEvent(event.getValue());
    subscription = new Subscription(maps, maps.listen(listener));
  }

  private void applyDelta(CacheDelta delta) throws InterruptedException {
    sink.applyDelta(delta);
    position = delta.getPosition();
  }

  private boolean hasReached(CachePosition other) {
    return other.getBuild().equals(position.getBuild())
        && other.getSequence() <= position.getSequence();
  }

  private static boolean follows(CacheDelta delta, CachePosition position) {
    CachePosition next = delta.getPosition();
    return next.getBuild().equals(position.getBuild())
        && next.getSequence() == position.getSequence() + 1;
  }
}
