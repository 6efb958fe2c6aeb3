package dev.muster.state.commit;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.view.Proposal;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.CommitConflictException;
import dev.muster.state.CommitOutcomeUnknownException;
import dev.muster.state.StateReplica;
import dev.muster.state.ledger.CommitRefusedException;
import dev.muster.store.v1.Batch;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serializes the gateway's changes to the ledger. Each change is decided from the state that the
 * previous change left, and committed before the next is decided. Call it on the replica's event
 * loop.
 */
public final class CommitQueue {
  static final int CAPACITY = 4_096;

  /** A change that has not been sent to the ledger within this time is rejected. */
  static final Duration DEADLINE = Duration.ofSeconds(20);

  private static final Logger LOG = LoggerFactory.getLogger(CommitQueue.class);
  // Each conflict means that another change succeeded, so this many suggests a bug, not contention.
  private static final int MAX_ATTEMPTS = 100;

  private final StateReplica replica;
  private final InstantSource clock;
  private final Deque<Change<?>> queue = new ArrayDeque<>();
  private boolean committing;
  private boolean draining;

  public CommitQueue(StateReplica replica, InstantSource clock) {
    this.replica = replica;
    this.clock = clock;
  }

  /**
   * Queues a decision and commits its proposal. The decision runs again if a record that it read
   * changes in the meantime. An empty proposal writes nothing.
   *
   * @param actor the user to name in the events, or empty
   */
  public <T> Future<T> submit(String actor, Function<Proposal, T> decision) {
    if (queue.size() >= CAPACITY)
      return Future.failedFuture(overloaded(CAPACITY + " others are waiting"));
    var change = new Change<>(actor, decision);
    queue.add(change);
    drain();
    return change.outcome.future();
  }

  /** Like {@link #submit}, in the caller's name. Fails if the writes leave the caller's scope. */
  public <T> Future<T> submitAs(CertificateIdentity caller, Function<Proposal, T> decision) {
    return submit(caller.name(), ScopeGuard.around(caller, decision));
  }

  /** Like {@link #submit}, for a change that no user asked for. */
  public Future<?> submitInternal(Consumer<Proposal> change) {
    return submit(
        "",
        proposal -> {
          change.accept(proposal);
          return proposal;
        });
  }

  /** Loops instead of recursing, so the stack stays flat however many changes write nothing. */
  private void drain() {
    if (draining) return;
    draining = true;
    try {
      while (!committing && !queue.isEmpty()) queue.remove().attempt();
    } finally {
      draining = false;
    }
  }

  private Instant steady(Instant hostTime) {
    return hostTime.minus(replica.view().clockJumps());
  }

  private static ApiException overloaded(String cause) {
    return new ApiException(
        ErrorCode.UNAVAILABLE, "nothing was changed, because " + cause + "; try again in a moment");
  }

  private static Throwable toApiException(Throwable cause) {
    String message = String.valueOf(cause.getMessage());
    if (cause instanceof CommitConflictException)
      return new ApiException(
          ErrorCode.ABORTED, "nothing was changed, because " + message + " again and again");
    if (cause instanceof CommitOutcomeUnknownException)
      return new ApiException(ErrorCode.DEADLINE_EXCEEDED, message + "; it may still land");
    if (cause instanceof CommitRefusedException)
      return new ApiException(ErrorCode.UNAVAILABLE, "nothing was changed, because " + message);
    return cause instanceof IllegalArgumentException ? ApiException.invalid(message) : cause;
  }

  private final class Change<T> {
    private final String actor;
    private final Function<Proposal, T> decision;
    private final Instant deadline = steady(clock.instant()).plus(DEADLINE);
    private final Promise<T> outcome = Promise.promise();
    private int attempts;

    Change(String actor, Function<Proposal, T> decision) {
      this.actor = actor;
      this.decision = decision;
    }

    void attempt() {
      Instant now = clock.instant();
      if (steady(now).isAfter(deadline)) {
        finish(
            Future.failedFuture(
                overloaded("it waited behind others for " + ProtoTimes.describe(DEADLINE))));
        return;
      }
      try {
        var proposal = new Proposal(replica.view(), now, actor);
        T result = decision.apply(proposal);
        if (proposal.isEmpty()) finish(Future.succeededFuture(result));
        else commit(proposal, result);
      } catch (RuntimeException | StackOverflowError failure) {
        finish(Future.failedFuture(failure));
      }
    }

    private void commit(Proposal proposal, T result) {
      Batch.Builder batch = proposal.toBatch().toBuilder();
      batch.getEventsBuilderList().forEach(event -> event.setActor(actor));
      Future<Long> sent = replica.commit(batch.build());
      committing = true;
      sent.onComplete(
          written -> {
            if (written.succeeded()) finish(Future.succeededFuture(result));
            else if (written.cause() instanceof CommitConflictException
                && ++attempts < MAX_ATTEMPTS) queue.addFirst(this);
            else finish(Future.failedFuture(toApiException(written.cause())));
            committing = false;
            drain();
          });
    }

    /** Runs the caller's handlers. A handler that throws must not stop the queue. */
    private void finish(Future<T> result) {
      try {
        outcome.handle(result);
      } catch (RuntimeException error) {
        LOG.error("The outcome of a change could not be handled", error);
      }
    }
  }
}
