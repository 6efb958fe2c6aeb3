package dev.muster.state;

import static java.util.stream.Collectors.toSet;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.VersionedRecord;
import dev.muster.state.hazelcast.CacheContents;
import dev.muster.state.hazelcast.CacheReader;
import dev.muster.state.ledger.LedgerWriter;
import dev.muster.store.v1.CacheDelta;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.time.SteadyClock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** A replica whose view is fed from the Hazelcast cache. The scheduler and the reaper use these. */
final class HazelcastReplica extends AbstractReplica implements CacheReader.Sink {
  // How many updates may wait for the event loop before the cache reader blocks.
  private static final int BACKLOG = 256;

  private final Semaphore backlogPermits = new Semaphore(BACKLOG);
  private final CompletableFuture<StateReplica> loaded = new CompletableFuture<>();

  HazelcastReplica(
      Context context, LedgerWriter committer, StateTimeouts timeouts, SteadyClock clock) {
    super(context, committer, timeouts, clock);
  }

  Future<StateReplica> loaded() {
    return Future.fromCompletionStage(loaded, context);
  }

  void failLoading() {
    loaded.completeExceptionally(new IllegalStateException("the shared state is closed"));
  }

  @Override
  public void loadSnapshot(long index, CacheContents contents) throws InterruptedException {
    List<VersionedRecord> records = contents.records();
    List<TaskStatus> tasks = contents.tasks();
    List<NodeStatus> nodes = contents.nodes();
    Set<String> taskIds = tasks.stream().map(TaskStatus::getTaskId).collect(toSet());
    Set<String> nodeIds = nodes.stream().map(NodeStatus::getNodeId).collect(toSet());
    change(
        view -> {
          view.reset(index, records);
          view.retainReports(taskIds, nodeIds);
          tasks.forEach(view::observe);
          nodes.forEach(view::observe);
        });
  }

  @Override
  public void applyDelta(CacheDelta delta) throws InterruptedException {
    change(
        view -> {
          for (var change : delta.getChangesList())
            view.apply(change.getIndex(), change.getWritesList());
          // Records are published before reports, so watchers can tell which changes are only
          // reports.
          if (delta.getChangesCount() > 0 && delta.getTasksCount() + delta.getNodesCount() > 0)
            notifyWatchers(view.takeChanges());
          delta.getTasksList().forEach(view::observe);
          delta.getNodesList().forEach(view::observe);
        });
  }

  private void change(Consumer<ClusterView> update) throws InterruptedException {
    backlogPermits.acquire();
    context.runOnContext(
        nothing -> {
          backlogPermits.release();
          followClock();
          update.accept(view());
          notifyWatchers(view().takeChanges());
          loaded.complete(this);
        });
  }
}
