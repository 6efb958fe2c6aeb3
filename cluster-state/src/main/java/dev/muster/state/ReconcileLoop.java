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
 * A controller's main loop. Each round reconciles subjects from the work queue, commits their writes as one batch, and waits for the outcome before the next round.
 */
final class ReconcileLoop<S> {
  private static final Logger LOG = LoggerFactory.getLogger(ControllerRunner.class);

  // A round ends once its batch has reached this size.
  private static final int ROUND_BYTES = 256 << 10;

  // No decisions are made while a batch is in flight, so a backlog is cleared in longer rounds.
  private static final int ROUND_SLICES = 5;
  // The longest that a steady flow of record changes can delay a subject woken by a report.
  private static final Duration REPORT_PATIENCE = Duration.ofSeconds(2);

  private final String role;
  private final Context context;
  private final StateReplica replica;
  private final Reconciler<S> reconciler;
  private final Consumer<Batch> committed;
  private final StateTimeouts timing;
  private final ControllerLease lease;
  private final WorkQueue<S> queue;
  // Subjects whose decision keeps failing. Each is logged once, however often it is retried.
  private final Set<S> failing = new HashSet<>();
  private Runnable unwatch = () -> {};
  private boolean scheduled;
  private boolean committing;
  private int mostAuthors = Integer.MAX_VALUE;

  ReconcileLoop(
      String role,
      Context context,
      StateReplica replica,
      ControllerPresence presence,
      Reconciler<S> reconciler,
      Consumer<Batch> committed,
      StateTimeouts timing) {
    this.role = role;
    this.context = context;
    this.replica = replica;
    this.reconciler = reconciler;
    this.committed = committed;
    this.timing = timing;
    lease = new ControllerLease(role, context, replica, presence, timing, this::catchUp);
    queue = new WorkQueue<>(context.owner(), REPORT_PATIENCE, this::schedule);
  }

  /**
   * Starts the heartbeat and the periodic sweep. Their timers end with the calling verticle.
   */
  void start() {
    unwatch = replica.watch(this::changed);
    context.owner().setPeriodic(timing.heartbeat().toMillis(), id -> lease.beat());
    context.owner().setPeriodic(timing.sweep().toMillis(), id -> sweep());
    lease.beat();
  }

  ControllerLease lease() {
    return lease;
  }

  Future<Void> stop() {
    unwatch.run();
    return lease.release();
  }

  private void changed(ChangeSet touched) {
    if (!lease.held() || touched.isEmpty()) return;
    Collection<S> woken = reconciler.woken(replica.view(), touched);
    if (touched.records().isEmpty()) queue.addReported(woken);
    else queue.add(woken);
  }

  /**
   * Queues every subject on acquiring the lease, since changes are ignored while standing by.
   */
  private void catchUp() {
    queue.add(reconciler.subjects(replica.view()));
    schedule();
  }

  private void sweep() {
    if (!lease.held()) return;
    queue.sweep(reconciler.subjects(replica.view()));
  }

  private void schedule() {
    if (scheduled) return;
    scheduled = true;
    context.runOnContext(nothing -> work());
  }

  private void work() {
    scheduled = false;
    if (committing || !lease.held()) return;
    var round = new ProposalBatcher(replica.view());
    List<S> decided = new ArrayList<>();
    List<S> authors = new ArrayList<>();
    int bytes = 0;
    long start = System.nanoTime();
    while ((authors.isEmpty() ? queue.hasNext() : queue.hasWoken())
        && authors.size() < mostAuthors
        && bytes < ROUND_BYTES
        && System.nanoTime() - start < roundNanos(authors)) {
      S subject = queue.take();
      Optional<Batch> batch = decide(subject, round.propose(Instant.now()));
      if (batch.isPresent()) {
        round.add(batch.get());
        bytes += batch.get().getSerializedSize();
        authors.add(subject);
      }
      if (!authors.isEmpty()) decided.add(subject);
    }
    Batch batch = round.end();
    if (!authors.isEmpty()) {
      commit(batch, authors, decided);
    } else if (queue.hasNext()) {
      queue.pause();
    }
  }

  private long roundNanos(List<S> authors) {
    return timing.slice().toNanos() * (!authors.isEmpty() && queue.hasUrgent() ? ROUND_SLICES : 1);
  }

  private Optional<Batch> decide(S subject, Proposal proposal) {
    try {
      reconciler.decide(subject, proposal);
    } catch (RuntimeException | AssertionError | StackOverflowError e) {
      failed(subject, e);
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
   * @param authors the subjects that added writes to the batch
   * @param decided the authors, and every other subject whose decision could see those writes
   */
  private void commit(Batch batch, List<S> authors, List<S> decided) {
    committing = true;
    replica
        .commit(lease.guard(batch))
        .andThen(
            done -> {
              committing = false;
              schedule();
            })
        .onSuccess(
            index -> {
              mostAuthors = Math.max(mostAuthors, 2 * authors.size());
              authors.forEach(failing::remove);
              queue.add(authors);
              committed.accept(batch);
            })
        .onFailure(
            cause -> {
              // Halve the next round, so that one failing subject soon stops holding up the others.
              mostAuthors = Math.max(1, authors.size() / 2);
              retry(cause, decided);
            });
  }

  private void retry(Throwable cause, List<S> decided) {
    if (cause instanceof CommitOutcomeUnknownException || cause instanceof CommitRefusedException) {
      LOG.warn("The {} pauses until the ledger answers: {}", role, cause.getMessage());
      lease.renounce();
    } else if (!(cause instanceof CommitConflictException) && decided.size() == 1) {
      failed(decided.get(0), cause);
      return;
    }
    queue.add(decided);
  }

  private void failed(S subject, Throwable cause) {
    if (failing.add(subject))
      LOG.error("The {} failed on {}, and will keep trying", role, subject, cause);
    queue.addLater(subject, timing.failedDecision());
  }
}
