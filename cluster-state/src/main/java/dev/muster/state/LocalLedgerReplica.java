package dev.muster.state;

import dev.muster.api.v1.Event;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.ViewChanges;
import dev.muster.state.hazelcast.CacheContents;
import dev.muster.state.hazelcast.CacheReader;
import dev.muster.state.hazelcast.CacheWriter;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.LedgerServer;
import dev.muster.state.ledger.LedgerState;
import dev.muster.state.ledger.LedgerSubscription;
import dev.muster.store.v1.CacheDelta;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LedgerChange;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.time.SteadyClock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A replica that is fed directly from the ledger member in the same process. While another manager
 * leads, agents' reports come from that manager through the cache.
 */
final class LocalLedgerReplica extends AbstractReplica implements LedgerReplica, CacheReader.Sink {
  private static final Logger LOG = LoggerFactory.getLogger(LocalLedgerReplica.class);
  private static final int MAX_EARLY_REPORTS = 10_000;

  private final LedgerState ledger;
  private final LedgerMembership membership;
  private final Duration reportMaxAge;
  private final CacheWriter cacheWriter;
  private final LedgerSubscription subscription;
  // Reports that arrived before their record. A report for a deleted record is evicted in time.
  private final Map<Key, Runnable> earlyReports = new LinkedHashMap<>();
  private boolean notifyScheduled;

  private volatile Instant reportsCurrentAt = Instant.MIN;

  LocalLedgerReplica(
      Context context, LedgerServer server, CacheWriter cacheWriter, StateTimeouts timeouts) {
    super(context, server, timeouts, SteadyClock.SYSTEM);
    ledger = server.ledger();
    membership = server;
    reportMaxAge = timeouts.commit();
    this.cacheWriter = cacheWriter;
    subscription = ledger.subscribe(this::scheduleCatchUp);
  }

  Future<LedgerReplica> load() {
    var loaded = new CompletableFuture<LedgerReplica>();
    context.runOnContext(
        nothing -> {
          catchUp();
          loaded.complete(this);
        });
    return Future.fromCompletionStage(loaded, context);
  }

  @Override
  public LedgerMembership membership() {
    return membership;
  }

  @Override
  public Future<Void> readBarrier(boolean askFollowers) {
    return Future.fromCompletionStage(membership.readIndex(askFollowers), context)
        .compose(this::awaitIndex);
  }

  @Override
  public boolean onBecameLeader() {
    catchUp();
    view().useOwnClock();
    boolean reportsKept = reportsCurrentAt.isAfter(SteadyClock.now().minus(reportMaxAge));
    if (!reportsKept) view().retainReports(Set.of(), Set.of());
    cacheWriter.dropReports();
    cacheWriter.addReports(
        view().all(RecordKind.TASK).stream()
            .flatMap(task -> view().task(task.getId()).map(TaskView::report).stream())
            .toList(),
        view().nodes().stream().flatMap(node -> Stream.ofNullable(node.report())).toList());
    return reportsKept;
  }

  @Override
  public void loadSnapshot(long index, CacheContents contents) {
    receiveLeaderReports(contents.tasks(), contents.nodes());
  }

  @Override
  public void applyDelta(CacheDelta delta) {
    receiveLeaderReports(delta.getTasksList(), delta.getNodesList());
  }

  @Override
  public void onCaughtUp() {
    reportsCurrentAt = SteadyClock.now();
  }

  private void receiveLeaderReports(List<TaskStatus> tasks, List<NodeStatus> nodes) {
    if (tasks.isEmpty() && nodes.isEmpty()) return;
    onContext(
        () -> {
          if (membership.status().isLeader()) return;
          report(tasks, Optional.empty());
          nodes.forEach(node -> report(List.of(), Optional.of(node)));
        });
  }

  @Override
  public void report(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    followClock();
    List<TaskStatus> knownTasks = new ArrayList<>();
    List<NodeStatus> knownNodes = new ArrayList<>();
    for (TaskStatus task : tasks) {
      Key key = RecordKind.TASK.key(task.getTaskId());
      if (view().version(key) != 0) knownTasks.add(task);
      else deferReport(key, () -> report(List.of(task), Optional.empty()));
    }
    node.ifPresent(
        status -> {
          Key key = RecordKind.NODE.key(status.getNodeId());
          if (view().version(key) != 0) knownNodes.add(status);
          else deferReport(key, () -> report(List.of(), node));
        });
    knownTasks.forEach(view()::observe);
    knownNodes.forEach(view()::observe);
    if (membership.status().isLeader()) {
      cacheWriter.addReports(knownTasks, knownNodes);
      onCaughtUp();
    }
    // Notify the watchers later, so that they never run in the middle of the caller's own work.
    if (!notifyScheduled) scheduleCatchUp();
    notifyScheduled = true;
  }

  @Override
  public Optional<List<Event>> events(String after, int limit) {
    return ledger.events(after, view().index(), limit);
  }

  private void deferReport(Key key, Runnable report) {
    earlyReports.put(key, report);
    if (earlyReports.size() > MAX_EARLY_REPORTS)
      earlyReports.remove(earlyReports.keySet().iterator().next());
  }

  private void scheduleCatchUp() {
    onContext(this::catchUp);
  }

  private void onContext(Runnable work) {
    try {
      context.runOnContext(nothing -> work.run());
    } catch (RejectedExecutionException e) {
      LOG.debug("A replica's event loop has ended", e);
    }
  }

  private void catchUp() {
    if (!membership.status().isLeader()) view().useOthersClock();
    followClock();
    notifyScheduled = false;
    long before = view().index();
    LedgerSubscription.Update update = subscription.take();
    if (update.allRecords().isPresent()) {
      view().reset(update.index(), update.allRecords().get());
      update.allRecords().get().forEach(stored -> applyDeferredReport(stored.key()));
    }
    for (LedgerChange change : update.changes()) {
      view().apply(change.getIndex(), change.getWritesList());
      change.getWritesList().forEach(write -> applyDeferredReport(write.getKey()));
    }
    ViewChanges changes = view().takeChanges();
    if (view().index() != before || !changes.isEmpty()) notifyWatchers(changes);
  }

  private void applyDeferredReport(Key key) {
    Runnable report = earlyReports.remove(key);
    if (report != null) report.run();
  }
}
