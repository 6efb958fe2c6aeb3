package dev.muster.state;

import dev.muster.api.v1.Event;
import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.state.hazelcast.CacheContents;
import dev.muster.state.hazelcast.CacheReader;
import dev.muster.state.hazelcast.CacheWriter;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.LedgerServer;
import dev.muster.state.ledger.LedgerState;
import dev.muster.state.ledger.LedgerSubscription;
import dev.muster.store.v1.CopyDelta;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LedgerChange;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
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
 * A replica that is fed directly from the ledger member in the same process. While another manager leads, agents' reports come from that manager through the cache.
 */
final class LocalLedgerReplica extends AbstractReplica implements LedgerReplica, CacheReader.Sink {
  private static final Logger LOG = LoggerFactory.getLogger(LocalLedgerReplica.class);
  private static final int UNCLAIMED_KEPT = 10_000;

  private final LedgerState ledger;
  private final LedgerMembership group;
  private final Duration recent;
  private final CacheWriter copier;
  private final LedgerSubscription follower;
  // Reports that arrived before their record. A report for a deleted record is evicted in time.
  private final Map<Key, Runnable> unclaimed = new LinkedHashMap<>();
  private boolean publishing;

  private volatile Instant lastBriefed = Instant.MIN;

  LocalLedgerReplica(
      Context context, LedgerServer server, CacheWriter copier, StateTimeouts timing) {
    super(context, server, timing);
    ledger = server.ledger();
    group = server;
    recent = timing.commit();
    this.copier = copier;
    follower = ledger.follow(this::wake);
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
  public LedgerMembership group() {
    return group;
  }

  @Override
  public Future<Void> confirm(boolean afresh) {
    return Future.fromCompletionStage(group.confirm(afresh), context).compose(this::reach);
  }

  @Override
  public boolean takeOver() {
    catchUp();
    boolean briefed = lastBriefed.isAfter(Instant.now().minus(recent));
    if (!briefed) view().retainObservations(Set.of(), Set.of());
    copier.forgetReports();
    copier.share(
        view().all(RecordKind.TASK).stream()
            .flatMap(task -> view().task(task.getId()).map(TaskView::report).stream())
            .toList(),
        view().nodes().stream().flatMap(node -> Stream.ofNullable(node.report())).toList());
    return briefed;
  }

  @Override
  public void load(long index, CacheContents contents) {
    overhear(contents.tasks(), contents.nodes());
  }

  @Override
  public void advance(CopyDelta delta) {
    overhear(delta.getTasksList(), delta.getNodesList());
  }

  @Override
  public void current() {
    lastBriefed = Instant.now();
  }

  private void overhear(List<TaskStatus> tasks, List<NodeStatus> nodes) {
    if (tasks.isEmpty() && nodes.isEmpty()) return;
    onContext(
        () -> {
          if (group.standing().leads()) return;
          report(tasks, Optional.empty());
          nodes.forEach(node -> report(List.of(), Optional.of(node)));
        });
  }

  @Override
  public void report(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    List<TaskStatus> knownTasks = new ArrayList<>();
    List<NodeStatus> knownNodes = new ArrayList<>();
    for (TaskStatus task : tasks) {
      Key key = RecordKind.TASK.key(task.getTaskId());
      if (view().version(key) != 0) knownTasks.add(task);
      else hold(key, () -> report(List.of(task), Optional.empty()));
    }
    node.ifPresent(
        status -> {
          Key key = RecordKind.NODE.key(status.getNodeId());
          if (view().version(key) != 0) knownNodes.add(status);
          else hold(key, () -> report(List.of(), node));
        });
    knownTasks.forEach(view()::observe);
    knownNodes.forEach(view()::observe);
    if (group.standing().leads()) {
      copier.share(knownTasks, knownNodes);
      current();
    }
    // Notify the watchers later, so that they never run in the middle of the caller's own work.
    if (!publishing) wake();
    publishing = true;
  }

  @Override
  public Optional<List<Event>> events(String after, int limit) {
    return ledger.events(after, view().index(), limit);
  }

  private void hold(Key key, Runnable report) {
    unclaimed.put(key, report);
    if (unclaimed.size() > UNCLAIMED_KEPT) unclaimed.remove(unclaimed.keySet().iterator().next());
  }

  private void wake() {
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
    publishing = false;
    long before = view().index();
    LedgerSubscription.Progress progress = follower.take();
    progress
        .whole()
        .ifPresent(
            records -> {
              view().reset(progress.index(), records);
              records.forEach(stored -> claim(stored.key()));
            });
    for (LedgerChange change : progress.changes()) {
      view().apply(change.getIndex(), change.getWritesList());
      change.getWritesList().forEach(write -> claim(write.getKey()));
    }
    ChangeSet touched = view().takeTouched();
    if (view().index() != before || !touched.isEmpty()) publish(touched);
  }

  private void claim(Key key) {
    Runnable report = unclaimed.remove(key);
    if (report != null) report.run();
  }
}
