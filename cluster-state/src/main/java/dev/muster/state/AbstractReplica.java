package dev.muster.state;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ViewChanges;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.ledger.CommitRefusedException;
import dev.muster.state.ledger.LedgerWriter;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.Key;
import dev.muster.time.SteadyClock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Instant;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The part of a replica that does not depend on what feeds its view: notifying watchers, and
 * retrying a commit and waiting for the view to show it.
 */
abstract class AbstractReplica implements StateReplica {
  private static final Logger LOG = LoggerFactory.getLogger(AbstractReplica.class);

  final Context context;
  private final LedgerWriter committer;
  private final StateTimeouts timeouts;
  private final SteadyClock clock;
  private final ClusterView view = new ClusterView();
  private final List<Watcher> watchers = new CopyOnWriteArrayList<>();
  private final NavigableMap<Long, Promise<Void>> indexWaiters = new TreeMap<>();

  AbstractReplica(
      Context context, LedgerWriter committer, StateTimeouts timeouts, SteadyClock clock) {
    this.clock = clock;
    view.useOthersClock();
    this.context = context;
    this.committer = committer;
    this.timeouts = timeouts;
  }

  @Override
  public final ClusterView view() {
    return view;
  }

  @Override
  public final Instant now() {
    return followClock();
  }

  /** Call it before each update of the view, or times from after a jump would be shifted too. */
  @CanIgnoreReturnValue
  final Instant followClock() {
    SteadyClock.Reading reading = clock.read();
    if (!reading.jumps().equals(view.clockJumps()))
      LOG.info("This host's clock has jumped by {}", reading.jumps().minus(view.clockJumps()));
    view.followClock(reading.jumps());
    return reading.hostTime();
  }

  @Override
  public final Runnable watch(Consumer<ViewChanges> listener) {
    var watcher = new Watcher(listener);
    watchers.add(watcher);
    return watcher::unregister;
  }

  @Override
  public final Future<Long> commit(Batch batch) {
    if (batch.getSerializedSize() > LedgerWriter.MAX_BATCH_BYTES) {
      return Future.failedFuture(
          new IllegalArgumentException(
              "the change takes %d bytes, and the ledger accepts %d at once"
                  .formatted(batch.getSerializedSize(), LedgerWriter.MAX_BATCH_BYTES)));
    }
    return new Commit(batch.toBuilder().setRequestId(UUID.randomUUID().toString()).build()).start();
  }

  /** Called after the view changes. Notifies the watchers, then completes the waiting commits. */
  final void notifyWatchers(ViewChanges changes) {
    watchers.forEach(watcher -> watcher.deliver(changes));
    while (!indexWaiters.isEmpty() && indexWaiters.firstKey() <= view.index())
      indexWaiters.pollFirstEntry().getValue().complete();
  }

  final Future<Void> awaitIndex(long index) {
    if (view.index() >= index) return Future.succeededFuture();
    return indexWaiters.computeIfAbsent(index, unused -> Promise.promise()).future();
  }

  private static CommitConflictException conflict(Key key) {
    FieldDescriptor kind = Entry.getDescriptor().findFieldByNumber(key.getKind());
    String noun = kind == null ? "record" : kind.getName();
    return new CommitConflictException(noun + " " + key.getName() + " has changed");
  }

  private final class Watcher {
    private final Consumer<ViewChanges> listener;
    // An earlier watcher may unregister this watcher while a change is being published.
    private boolean unregistered;

    Watcher(Consumer<ViewChanges> listener) {
      this.listener = listener;
    }

    void deliver(ViewChanges changes) {
      try {
        if (!unregistered) listener.accept(changes);
      } catch (RuntimeException e) {
        LOG.error("A watcher of the cluster's state failed", e);
      }
    }

    void unregister() {
      unregistered = true;
      watchers.remove(this);
    }
  }

  /** Sends one batch, and resends it until the ledger answers or the commit timeout passes. */
  private final class Commit {
    private final Batch batch;
    private final Promise<Long> result = Promise.promise();
    private @Nullable Throwable lastFailure;
    private long attempts;

    Commit(Batch batch) {
      this.batch = batch;
    }

    Future<Long> start() {
      Vertx vertx = context.owner();
      long deadline = vertx.setTimer(timeouts.commit().toMillis(), id -> timeOut());
      send();
      return result.future().andThen(done -> vertx.cancelTimer(deadline));
    }

    private void send() {
      if (result.future().isComplete()) return;
      attempts++;
      Future.fromCompletionStage(committer.send(batch), context)
          .onSuccess(outcome -> awaitIndex(outcome.getIndex()).onSuccess(shown -> finish(outcome)))
          .onFailure(this::onSendFailure);
    }

    private void finish(BatchOutcome outcome) {
      if (outcome.hasConflict()) result.tryFail(conflict(outcome.getConflict()));
      else result.tryComplete(outcome.getIndex());
    }

    private void onSendFailure(Throwable failure) {
      if (attempts == 1 && failure instanceof CommitRefusedException) {
        result.tryFail(failure);
        return;
      }
      lastFailure = failure;
      context.owner().setTimer(timeouts.retry().toMillis(), id -> send());
    }

    private void timeOut() {
      String message =
          "the ledger did not confirm the change within " + ProtoTimes.describe(timeouts.commit());
      result.tryFail(new CommitOutcomeUnknownException(message, lastFailure));
    }
  }
}
