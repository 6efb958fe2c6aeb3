package dev.muster.state;

import dev.muster.model.view.Proposal;
import dev.muster.model.view.ProposalBatcher;
import dev.muster.model.view.Reconciler;
import dev.muster.model.view.ViewChanges;
import dev.muster.state.ledger.CommitRefusedException;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a {@link Reconciler}, such as the scheduler, while this instance holds the lease for its
 * role, and stands by otherwise. The verticle counts as started once its view is loaded.
 *
 * @param <S> what the reconciler decides about, such as a service's name
 */
public final class ControllerRunner<S> extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(ControllerRunner.class);

  // A round ends once its batch has reached this size.
  private static final int ROUND_BYTES = 256 << 10;

  // No decisions are made while a batch is in flight, so a backlog is cleared in longer rounds.
  private static final int ROUND_SLICES = 5;
  // The longest that a steady flow of record changes can delay a subject woken by a report.
  private static final Duration MAX_REPORT_DELAY = Duration.ofSeconds(2);

  private final String role;
  private final ClusterStateAccess state;
  private final Reconciler<S> reconciler;
  private final Consumer<Batch> onCommitted;
  private final StateTimeouts timeouts;
  private volatile @Nullable ReconcileLoop loop;

  /**
   * Creates a controller that competes for the lease with the others of its role.
   *
   * @param onCommitted called with each batch that is known to have been applied
   */
  public ControllerRunner(
      String role,
      ClusterStateAccess state,
      Reconciler<S> reconciler,
      Consumer<Batch> onCommitted) {
    this(role, state, reconciler, onCommitted, StateTimeouts.STANDARD);
  }

  ControllerRunner(
      String role,
      ClusterStateAccess state,
      Reconciler<S> reconciler,
      Consumer<Batch> onCommitted,
      StateTimeouts timeouts) {
    this.role = role;
    this.state = state;
    this.reconciler = reconciler;
    this.onCommitted = onCommitted;
    this.timeouts = timeouts;
  }

  public String role() {
    return role;
  }

  /** Whether this controller believes that it holds the lease. Safe to call from any thread. */
  public boolean isActive() {
    return loop != null && loop.lease.isActive();
  }

  /** Whether this controller's heartbeats reach Hazelcast. Safe to call from any thread. */
  public boolean isConnected() {
    return loop != null && loop.lease.isConnected();
  }

  @Override
  public Future<?> start() {
    return state
        .replica(context)
        .onSuccess(
            replica -> {
              loop = new ReconcileLoop(replica);
              loop.start();
            });
  }

  @Override
  public Future<?> stop() {
    return loop == null ? Future.succeededFuture() : loop.stop();
  }

  /**
   * A controller's main loop. Each round reconciles subjects from the work queue, commits their
   * writes as one batch, and waits for the outcome before the next round.
   */
  private final class ReconcileLoop {

    private final StateReplica replica;

    private final ControllerLease lease;
    private final WorkQueue<S> queue;
    // Subjects whose decision keeps failing. Each is logged once, however often it is retried.
    private final Set<S> failing = new HashSet<>();
    private Runnable unwatch = () -> {};
    private boolean scheduled;
    private boolean committing;
    private int maxWriters = Integer.MAX_VALUE;

    ReconcileLoop(StateReplica replica) {
      this.replica = replica;
      lease =
          new ControllerLease(role, context, replica, state.presence(), timeouts, this::enqueueAll);
      queue = new WorkQueue<>(vertx, MAX_REPORT_DELAY, this::schedule);
    }

    /** Starts the heartbeat and the periodic sweep. Their timers end with the calling verticle. */
    void start() {
      unwatch = replica.watch(this::onChange);
      vertx.setPeriodic(timeouts.heartbeat().toMillis(), id -> lease.heartbeat());
      vertx.setPeriodic(timeouts.sweep().toMillis(), id -> sweep());
      lease.heartbeat();
    }

    Future<Void> stop() {
      unwatch.run();
      return lease.release();
    }

    private void onChange(ViewChanges changes) {
      if (!lease.isHeld()) replica.view().useOthersClock();
      if (!lease.isHeld() || changes.isEmpty()) return;
      Collection<S> woken = reconciler.affectedSubjects(replica.view(), changes);
      if (changes.records().isEmpty()) queue.addReported(woken);
      else queue.add(woken);
    }

    /** Queues every subject on acquiring the lease, since changes are ignored while standing by. */
    private void enqueueAll() {
      // Only a controller on the leader's host gets the lease.
      replica.view().useOwnClock();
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
      Instant startTime = replica.now();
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
        // The view cannot follow a jump of the clock in the middle of a round.
        Instant now = startTime.plusNanos(System.nanoTime() - start);
        Optional<Batch> batch = decide(subject, round.propose(now));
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
          .ifPresent(time -> queue.addLater(subject, Duration.between(proposal.now(), time)));
      return Optional.empty();
    }

    /**
     * Commits one round's batch.
     *
     * @param writers the subjects that added writes to the batch
     * @param decided the writers, and every other subject whose decision could see those writes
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
                // Halve the next round, so that one failing subject soon stops holding up the
                // others.
                maxWriters = Math.max(1, writers.size() / 2);
                retry(cause, decided);
              });
    }

    private void retry(Throwable cause, List<S> decided) {
      if (cause instanceof CommitOutcomeUnknownException
          || cause instanceof CommitRefusedException) {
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
}
