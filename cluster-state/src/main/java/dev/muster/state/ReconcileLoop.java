package dev.muster.state;

import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ProposalBatcher;
import dev.muster.model.view.Reconciler;
import dev.muster.state.hazelcast.ControllerPresence;
import dev.muster.state.ledger.CommitRefusedException;
import dev.muster.store.v1.Batch;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A controller's main loop. Each round reconciles subjects from the work queue, commits their
 * writes as one batch, and waits for the outcome before the next round.
 */
final class ReconcileLoop<S> {
  private static final Logger LOG = LoggerFactory.getLogger(ControllerRunner.class);

  // A round ends once its batch has reached this size.
  private static final int ROUND_BYTES = 256 << 10;

  // No decisions are made while a batch is in flight, so a backlog is cleared in longer rounds.
  private static final int ROUND_SLICES = 5;
  // The longest that a steady flow of record changes can delay a subject woken by a report.
  private static final Duration MAX_REPORT_DELAY = Duration.ofSeconds(2);

  private final String role;
  private final Context context;
  private final StateReplica replica;
  private final Reconciler<S> reconciler;
  private final Consumer<Batch> onCommitted;
  private final StateTimeouts timeouts;
  private final ControllerLease lease;
  private final WorkQueue<S> queue;
  // Subjects whose decision keeps failing. Each is logged once, however often it is retried.
  private final Set<S> failing = new HashSet<>();
  private Runnable unwatch = () -> {};
  private boolean scheduled;
  private boolean committing;
  private int maxWriters = Integer.MAX_VALUE;

  ReconcileLoop(
      String role,
      Context context,
      StateReplica replica,
      ControllerPresence presence,
      Reconciler<S> reconciler,
      Consumer<Batch> onCommitted,
      StateTimeouts timeouts) {
    this.role = role;
    this.context = context;
    this.replica = replica;
    this.reconciler = reconciler;
    this.onCommitted = onCommitted;
    this.timeouts = timeouts;
    lease = new ControllerLease(role, context, replica, presence, timeouts, this::enqueueAll);
    queue = new WorkQueue<>(context.owner(), MAX_REPORT_DELAY, this::schedule);
  }

  /** Starts the heartbeat and the periodic sweep. Their timers end with the calling verticle. */
  void start() {
    unwatch = replica.watch(this::onChange);
    context.owner().setPeriodic(timeouts.heartbeat().toMillis(), id -> lease.heartbeat());
    context.owner().setPeriodic(timeouts.sweep().toMillis(), id -> sweep());
    lease.heartbeat();
  }

  ControllerLease lease() {
    return lease;
  }

  Future<Void> stop() {
    unwatch.run();
    return lease.release();
  }

  private void onChange(ChangeSet changes) {
    if (!lease.isHeld() || changes.isEmpty()) return;
    Collection<S> woken = reconciler.affectedSubjects(replica.view(), changes);
    if (changes.records().isEmpty()) queue.addReported(woken);
    else queue.add(woken);
  }

  /** Queues every subject on acquiring the lease, since changes are ignored while standing by. */
  private void enqueueAll() {
    queue.add(reconciler.subjects(replica.view()));
    schedule();
  }

  private void sweep() {
    if (!lease.isHeld()) return;
    queue.sweep(reconciler.subjects(replica.view()));
  }

  private void schedule() {
    if (scheduled) return;
    scheduled = true;
    context.runOnContext(nothing -> runRound());
  }

  private void runRound() {
    scheduled = false;
    if (committing || !lease.isHeld()) return;
    var round = new ProposalBatcher(replica.view());
    List<S> decided = new ArrayList<>();
    List<S> writers = new ArrayList<>();
    int bytes = 0;
    long start = System.nanoTime();
    while ((writers.isEmpty() ? queue.hasNext() : queue.hasWoken())
        && writers.size() < maxWriters
        && bytes < ROUND_BYTES
        && System.nanoTime() - start < roundNanos(writers)) {
      S subject = queue.take();
      Optional<Batch> batch = decide(subject, round.propose(Instant.now()));
      if (batch.isPresent()) {
        round.add(batch.get());
        bytes += batch.get().getSerializedSize();
        writers.add(subject);
      }
      if (!writers.isEmpty()) decided.add(subject);
    }
    Batch batch = round.end();
    if (!writers.isEmpty()) {
      commit(batch, writers, decided);
    } else if (queue.hasNext()) {
      queue.pause();
    }
  }

  private long roundNanos(List<S> writers) {
    return timeouts.timeSlice().toNanos()
        * (!writers.isEmpty() && queue.hasUrgent() ? ROUND_SLICES : 1);
  }

  private Optional<Batch> decide(S subject, Proposal proposal) {
    try {
      reconciler.decide(subject, proposal);
    } catch (RuntimeException | AssertionError | StackOverflowError e) {
      onDecisionFailure(subject, e);
      return Optional.empty();
    }
    if (!proposal.isEmpty()) return Optional.of(proposal.toBatch());
    failing.remove(subject);
    proposal
        .wakeTime()
        .ifPresent(time -> queue.addLater(subject, Duration.between(Instant.now(), time)));
    return Optional.empty();
  }

  /**
   * Commits one round's batch.
   *
   * @param writers the subjects that added writes to the batch
   * @param decided the authors, and every other subject whose decision could see those writes
   */
  private void commit(Batch batch, List<S> writers, List<S> decided) {
    committing = true;
    replica
        .commit(lease.withEpochCondition(batch))
        .andThen(
            done -> {
              committing = false;
              schedule();
            })
        .onSuccess(
            index -> {
              maxWriters = Math.max(maxWriters, 2 * writers.size());
              writers.forEach(failing::remove);
              queue.add(writers);
              onCommitted.accept(batch);
            })
        .onFailure(
            cause -> {
              // Halve the next round, so that one failing subject soon stops holding up the others.
              maxWriters = Math.max(1, writers.size() / 2);
              retry(cause, decided);
            });
  }

  private void retry(Throwable cause, List<S> decided) {
    if (cause instanceof CommitOutcomeUnknownException || cause instanceof CommitRefusedException) {
      LOG.warn("The {} pauses until the ledger answers: {}", role, cause.getMessage());
      lease.stepDown();
    } else if (!(cause instanceof CommitConflictException) && decided.size() == 1) {
      onDecisionFailure(decided.get(0), cause);
      return;
    }
    queue.add(decided);
  }

  private void onDecisionFailure(S subject, Throwable cause) {
    if (failing.add(subject))
      LOG.error("The {} failed on {}, and will keep trying", role, subject, cause);
    queue.addLater(subject, timeouts.decisionRetry());
  }
}
