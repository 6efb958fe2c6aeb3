package dev.muster.state.hazelcast;

import com.hazelcast.map.IMap;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.VersionedRecord;
import dev.muster.state.ledger.LedgerState;
import dev.muster.state.ledger.LedgerSubscription;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.store.v1.CacheDelta;
import dev.muster.store.v1.CacheItem;
import dev.muster.store.v1.CachePosition;
import dev.muster.store.v1.LedgerChange;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Copies the ledger's records and the agents' reports to the cache, on its own thread. It keeps
 * everything that it has written in memory, and rebuilds the cache if Hazelcast loses any of it.
 */
public final class CacheWriter implements AutoCloseable {
  private final Supplier<HazelcastMaps> source;
  private final Duration feedRetention;
  private final PeriodicWorker worker;
  private final LedgerSubscription subscription;
  private Map<String, TaskStatus> reportedTasks = new HashMap<>();
  private Map<String, NodeStatus> reportedNodes = new HashMap<>();
  private final AtomicLong builds = new AtomicLong();
  private CacheContents contents = new CacheContents();
  // Null unless all of the contents are known to have been written to Hazelcast.
  private @Nullable CachePosition written;
  private int itemsWritten;
  private @Nullable DeltaPublisher lastPublisher;
  private boolean dropReportsPending;

  /**
   * Creates a writer, which does nothing until it is started.
   *
   * @param source supplies this manager's Hazelcast member if that holds the data, or else throws
   */
  public CacheWriter(
      LedgerState ledger,
      Supplier<HazelcastMaps> source,
      Duration pollPeriod,
      Duration feedRetention) {
    this.source = source;
    this.feedRetention = feedRetention;
    worker =
        new PeriodicWorker(
            "muster-cache-writer", "copying the ledger to Hazelcast", pollPeriod, this::step);
    subscription = ledger.subscribe(worker::wake);
  }

  public void start() {
    worker.start();
  }

  /** Queues reports for tasks and nodes that are or were in the ledger. Does not block. */
  public synchronized void addReports(List<TaskStatus> tasks, List<NodeStatus> nodes) {
    for (TaskStatus task : tasks) {
      reportedTasks.merge(
          task.getTaskId(),
          task,
          (known, report) -> TaskView.supersedes(report, known) ? report : known);
    }
    nodes.forEach(node -> reportedNodes.put(node.getNodeId(), node));
    worker.wake();
  }

  /** Drops all reports, on becoming the leader: they date from this manager's earlier term. */
  public synchronized void dropReports() {
    reportedTasks.clear();
    reportedNodes.clear();
    dropReportsPending = true;
    worker.wake();
  }

  /** How often the cache has been built from scratch, including the first time. */
  public long builds() {
    return builds.get();
  }

  /** Blocks until the writer's thread has ended. */
  @Override
  public void close() {
    worker.stop();
    worker.awaitStop();
  }

  private void step(boolean pollDue) {
    CachePosition last = written;
    written = null;
    HazelcastMaps maps = source.get();
    DeltaPublisher publisher = lastPublisher;
    if (publisher == null || !publisher.maps.equals(maps)) {
      publisher = new DeltaPublisher(maps, feedRetention);
      lastPublisher = publisher;
      last = null;
    }
    CacheDelta reports;
    synchronized (this) {
      if (dropReportsPending) {
        contents = fresh(contents.records());
        last = null;
      }
      dropReportsPending = false;
      // Take the reports first, so that the ledger changes taken below include their records.
      reports = takeReports();
    }
    LedgerSubscription.Update update = subscription.take();
    update.allRecords().ifPresent(this::resetRecords);
    CacheDelta.Builder delta = applyChanges(update.changes(), reports);
    if (last == null || update.allRecords().isPresent() || (pollDue && !isIntactAt(maps, last))) {
      written = rebuild(publisher, update.index());
    } else {
      written = publish(publisher, last, update.index(), delta);
    }
    itemsWritten = contents.items().size();
    publisher.trim();
  }

  private CacheDelta takeReports() {
    CacheDelta reports =
        CacheDelta.newBuilder()
            .addAllTasks(reportedTasks.values())
            .addAllNodes(reportedNodes.values())
            .build();
    reportedTasks = new HashMap<>();
    reportedNodes = new HashMap<>();
    return reports;
  }

  private static CacheContents fresh(List<VersionedRecord> records) {
    var fresh = new CacheContents();
    records.stream().filter(stored -> RecordKind.isCached(stored.key())).forEach(fresh::put);
    return fresh;
  }

  private void resetRecords(List<VersionedRecord> records) {
    CacheContents fresh = fresh(records);
    contents.tasks().stream().filter(fresh::accepts).forEach(fresh::put);
    contents.nodes().stream().filter(fresh::accepts).forEach(fresh::put);
    contents = fresh;
  }

  /** Updates the contents, and returns the delta that makes the same update in a reader. */
  private CacheDelta.Builder applyChanges(List<LedgerChange> changes, CacheDelta reports) {
    CacheDelta.Builder delta = CacheDelta.newBuilder();
    changes.stream().map(CacheWriter::withCachedWrites).forEach(delta::addChanges);
    delta.getChangesList().forEach(contents::apply);
    reports.getTasksList().stream().filter(contents::accepts).forEach(delta::addTasks);
    delta.getTasksList().forEach(contents::put);
    reports.getNodesList().stream().filter(contents::accepts).forEach(delta::addNodes);
    delta.getNodesList().forEach(contents::put);
    return delta;
  }

  private boolean isIntactAt(HazelcastMaps maps, CachePosition position) {
    return maps.head().equals(Optional.of(position)) && maps.items().size() == itemsWritten;
  }

  private CachePosition publish(
      DeltaPublisher publisher, CachePosition last, long index, CacheDelta.Builder delta) {
    if (delta.getChangesCount() + delta.getTasksCount() + delta.getNodesCount() == 0) return last;
    CachePosition next =
        last.toBuilder()
            .setSequence(last.getSequence() + 1)
            .setIndex(index)
            .setDigest(contents.digest())
            .build();
    publisher.append(delta.setPosition(next).build());
    writeItems(publisher.maps, contents.takeChanged());
    publisher.maps.setHead(next);
    return next;
  }

  private CachePosition rebuild(DeltaPublisher publisher, long index) {
    HazelcastMaps maps = publisher.maps;
    CachePosition first =
        CachePosition.newBuilder()
            .setBuild(UUID.randomUUID().toString())
            .setIndex(index)
            .setDigest(contents.digest())
            .build();
    maps.deleteHead();
    publisher.clear();
    maps.items().clear();
    contents.takeChanged();
    writeItems(maps, contents.items().keySet());
    maps.setHead(first);
    // This delta follows no earlier position, which makes readers reload.
    publisher.append(CacheDelta.newBuilder().setPosition(first).build());
    builds.incrementAndGet();
    return first;
  }

  private void writeItems(HazelcastMaps maps, Set<String> names) {
    Map<String, byte[]> puts = new HashMap<>();
    List<String> deletes = new ArrayList<>();
    for (String name : names) {
      CacheItem item = contents.items().get(name);
      if (item == null) deletes.add(name);
      else puts.put(name, item.toByteArray());
    }
    IMap<String, byte[]> items = maps.items();
    items.setAll(puts);
    deletes.stream()
        .map(name -> items.deleteAsync(name).toCompletableFuture())
        .toList()
        .forEach(CompletableFuture::join);
  }

  /** Keeps a change even if no writes are left, because a commit waits to see its index. */
  private static LedgerChange withCachedWrites(LedgerChange change) {
    List<Write> cached =
        change.getWritesList().stream()
            .filter(write -> RecordKind.isCached(write.getKey()))
            .toList();
    return change.toBuilder().clearWrites().addAllWrites(cached).build();
  }

  /**
   * Appends deltas to the cache's feed, and deletes them once no reader that is loading can need
   * them.
   */
  private static final class DeltaPublisher {
    private static final long MAX_BYTES = 64 << 20;

    private record RetainedDelta(long sequence, int bytes, long sinceNanos) {}

    private final HazelcastMaps maps;
    private final Duration retention;
    private final Deque<RetainedDelta> retained = new ArrayDeque<>();
    private long bytes;

    DeltaPublisher(HazelcastMaps maps, Duration retention) {
      this.maps = maps;
      this.retention = retention;
    }

    void append(CacheDelta delta) {
      long sequence = delta.getPosition().getSequence();
      byte[] value = delta.toByteArray();
      maps.feed().set(sequence, value);
      retained.add(new RetainedDelta(sequence, value.length, System.nanoTime()));
      bytes += value.length;
    }

    void trim() {
      while (!retained.isEmpty() && (bytes > MAX_BYTES || expired(retained.getFirst()))) {
        RetainedDelta oldest = retained.removeFirst();
        bytes -= oldest.bytes();
        maps.feed().delete(oldest.sequence());
      }
    }

    void clear() {
      maps.feed().clear();
      retained.clear();
      bytes = 0;
    }

    private boolean expired(RetainedDelta delta) {
      return System.nanoTime() - delta.sinceNanos() > retention.toNanos();
    }
  }
}
