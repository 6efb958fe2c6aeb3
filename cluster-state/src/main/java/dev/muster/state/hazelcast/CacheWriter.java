package dev.muster.state.hazelcast;

import com.hazelcast.map.IMap;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.VersionedRecord;
import dev.muster.state.ledger.LedgerState;
import dev.muster.state.ledger.LedgerSubscription;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.store.v1.CopyDelta;
import dev.muster.store.v1.CopyItem;
import dev.muster.store.v1.CopyPosition;
import dev.muster.store.v1.LedgerChange;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import java.time.Duration;
import java.util.ArrayList;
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
 * Copies the ledger's records and the agents' reports to the cache, on its own thread. It keeps everything that it has written in memory, and rebuilds the cache if Hazelcast loses any of it.
 */
public final class CacheWriter implements AutoCloseable {
  private final Supplier<HazelcastMaps> source;
  private final Duration feedRetention;
  private final PeriodicWorker routine;
  private final LedgerSubscription follower;
  private Map<String, TaskStatus> reportedTasks = new HashMap<>();
  private Map<String, NodeStatus> reportedNodes = new HashMap<>();
  private final AtomicLong builds = new AtomicLong();
  private CacheContents contents = new CacheContents();
  // Null unless all of the contents are known to have been written to Hazelcast.
  private @Nullable CopyPosition written;
  private int itemsWritten;
  private @Nullable DeltaPublisher lastFeed;
  private boolean forgetting;

  /**
   * Creates a writer, which does nothing until it is started.
   *
   * @param source supplies this manager's Hazelcast member if that holds the data, or else throws
   */
  public CacheWriter(
      LedgerState ledger,
      Supplier<HazelcastMaps> source,
      Duration checkPeriod,
      Duration feedRetention) {
    this.source = source;
    this.feedRetention = feedRetention;
    routine =
        new PeriodicWorker(
            "muster-copier", "copying the ledger to Hazelcast", checkPeriod, this::step);
    follower = ledger.follow(routine::wake);
  }

  public void start() {
    routine.start();
  }

  /**
   * Queues reports for tasks and nodes that are or were in the ledger. Does not block.
   */
  public synchronized void share(List<TaskStatus> tasks, List<NodeStatus> nodes) {
    for (TaskStatus task : tasks) {
      reportedTasks.merge(
          task.getTaskId(),
          task,
          (known, report) -> TaskView.supersedes(report, known) ? report : known);
    }
    nodes.forEach(node -> reportedNodes.put(node.getNodeId(), node));
    routine.wake();
  }

  /**
   * Drops all reports, on becoming the leader: they date from this manager's earlier term.
   */
  public synchronized void forgetReports() {
    reportedTasks.clear();
    reportedNodes.clear();
    forgetting = true;
    routine.wake();
  }

  /**
   * How often the cache has been built from scratch, including the first time.
   */
  public long builds() {
    return builds.get();
  }

  /**
   * Blocks until the writer's thread has ended.
   */
  @Override
  public void close() {
    routine.stop();
    routine.awaitStop();
  }

  private void step(boolean checkDue) {
    CopyPosition last = written;
    written = null;
    HazelcastMaps grid = source.get();
    DeltaPublisher feed = lastFeed;
    if (feed == null || !feed.grid().equals(grid)) {
      feed = new DeltaPublisher(grid, feedRetention);
      lastFeed = feed;
      last = null;
    }
    CopyDelta reports;
    synchronized (this) {
      if (forgetting) {
        contents = fresh(contents.records());
        last = null;
      }
      forgetting = false;
      // Take the reports first, so that the ledger changes taken below include their records.
      reports = takeReports();
    }
    LedgerSubscription.Progress progress = follower.take();
    progress.whole().ifPresent(this::startOver);
    CopyDelta.Builder delta = absorb(progress.changes(), reports);
    if (last == null || progress.whole().isPresent() || (checkDue && !intactAt(grid, last))) {
      written = build(feed, progress.index());
    } else {
      written = publish(feed, last, progress.index(), delta);
    }
    itemsWritten = contents.items().size();
    feed.trim();
  }

  private CopyDelta takeReports() {
    CopyDelta reports =
        CopyDelta.newBuilder()
            .addAllTasks(reportedTasks.values())
            .addAllNodes(reportedNodes.values())
            .build();
    reportedTasks = new HashMap<>();
    reportedNodes = new HashMap<>();
    return reports;
  }

  private static CacheContents fresh(List<VersionedRecord> records) {
    var fresh = new CacheContents();
    records.stream().filter(stored -> !RecordKind.secret(stored.key())).forEach(fresh::put);
    return fresh;
  }

  private void startOver(List<VersionedRecord> records) {
    CacheContents fresh = fresh(records);
    contents.tasks().stream().filter(fresh::wants).forEach(fresh::put);
    contents.nodes().stream().filter(fresh::wants).forEach(fresh::put);
    contents = fresh;
  }

  /**
   * Updates the contents, and returns the delta that makes the same update in a reader.
   */
  private CopyDelta.Builder absorb(List<LedgerChange> changes, CopyDelta reports) {
    CopyDelta.Builder delta = CopyDelta.newBuilder();
    changes.stream().map(CacheWriter::withoutSecrets).forEach(delta::addChanges);
    delta.getChangesList().forEach(contents::apply);
    reports.getTasksList().stream().filter(contents::wants).forEach(delta::addTasks);
    delta.getTasksList().forEach(contents::put);
    reports.getNodesList().stream().filter(contents::wants).forEach(delta::addNodes);
    delta.getNodesList().forEach(contents::put);
    return delta;
  }

  private boolean intactAt(HazelcastMaps grid, CopyPosition position) {
    return grid.head().equals(Optional.of(position)) && grid.items().size() == itemsWritten;
  }

  private CopyPosition publish(
      DeltaPublisher feed, CopyPosition last, long index, CopyDelta.Builder delta) {
    if (delta.getChangesCount() + delta.getTasksCount() + delta.getNodesCount() == 0) return last;
    CopyPosition next =
        last.toBuilder()
            .setSequence(last.getSequence() + 1)
            .setIndex(index)
            .setDigest(contents.digest())
            .build();
    feed.append(delta.setPosition(next).build());
    writeItems(feed.grid(), contents.takeChanged());
    feed.grid().setHead(next);
    return next;
  }

  private CopyPosition build(DeltaPublisher feed, long index) {
    HazelcastMaps grid = feed.grid();
    CopyPosition first =
        CopyPosition.newBuilder()
            .setBuild(UUID.randomUUID().toString())
            .setIndex(index)
            .setDigest(contents.digest())
            .build();
    grid.deleteHead();
    feed.clear();
    grid.items().clear();
    contents.takeChanged();
    writeItems(grid, contents.items().keySet());
    grid.setHead(first);
    // This delta follows no earlier position, which makes readers reload.
    feed.append(CopyDelta.newBuilder().setPosition(first).build());
    builds.incrementAndGet();
    return first;
  }

  private void writeItems(HazelcastMaps grid, Set<String> names) {
    Map<String, byte[]> puts = new HashMap<>();
    List<String> deletes = new ArrayList<>();
    for (String name : names) {
      CopyItem item = contents.items().get(name);
      if (item == null) deletes.add(name);
      else puts.put(name, item.toByteArray());
    }
    IMap<String, byte[]> items = grid.items();
    items.setAll(puts);
    deletes.stream()
        .map(name -> items.deleteAsync(name).toCompletableFuture())
        .toList()
        .forEach(CompletableFuture::join);
  }

  /**
   * Keeps a change even if no writes are left, because a commit waits to see its index.
   */
  private static LedgerChange withoutSecrets(LedgerChange change) {
    List<Write> open =
        change.getWritesList().stream()
            .filter(write -> !RecordKind.secret(write.getKey()))
            .toList();
    return change.toBuilder().clearWrites().addAllWrites(open).build();
  }
}
