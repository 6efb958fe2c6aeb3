package dev.muster.simulation;

import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ViewChanges;
import dev.muster.state.CommitConflictException;
import dev.muster.state.CommitOutcomeUnknownException;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Instant;
import java.util.function.Consumer;
import java.util.function.Function;

/** The gateway's real commit queue, on the simulated ledger and clock. */
final class SimCommitQueue implements dev.muster.state.StateReplica {
  private final Simulation sim;
  private final SimReplica replica;
  private final BatchAuthor gateway;
  private final CommitQueue commits;
  private BatchAuthor deciding;

  SimCommitQueue(Simulation sim, SimReplica replica, String name) {
    this.sim = sim;
    this.replica = replica;
    gateway = new BatchAuthor(name, false);
    deciding = gateway;
    commits = new CommitQueue(this, sim.time::now);
  }

  /** For what no user has asked for. */
  void apply(Consumer<Proposal> change, Runnable done, Runnable failed) {
    Function<Proposal, Proposal> decision =
        proposal -> {
          change.accept(proposal);
          return proposal;
        };
    make(gateway, decision, proposal -> done.run(), failed);
  }

  /** It has failed if it was refused, or if its outcome is unknown. */
  <T> void make(
      BatchAuthor author, Function<Proposal, T> decision, Consumer<T> done, Runnable failed) {
    commits
        .submit(
            "",
            proposal -> {
              deciding = author;
              return decision.apply(proposal);
            })
        .onComplete(
            result -> failOnFault(() -> done.accept(result)),
            cause -> {
              if (!(cause instanceof ApiException)) throw new AssertionError(cause);
              sim.trace.note(author.name(), "is refused", cause.getMessage());
              failOnFault(failed);
            });
  }

  @Override
  public ClusterView view() {
    return replica.view;
  }

  @Override
  public Instant now() {
    return sim.time.now();
  }

  @Override
  public Runnable watch(Consumer<ViewChanges> listener) {
    throw new UnsupportedOperationException("the queue does not watch");
  }

  @Override
  public Future<Long> commit(Batch batch) {
    Promise<Long> outcome = Promise.promise();
    replica.commit(
        deciding,
        batch,
        (fate, index) ->
            outcome.handle(
                switch (fate) {
                  case APPLIED -> Future.succeededFuture(index);
                  case CONFLICT ->
                      Future.failedFuture(new CommitConflictException("a record changed"));
                  case UNKNOWN ->
                      Future.failedFuture(new CommitOutcomeUnknownException("no answer", null));
                }));
    return outcome.future();
  }

  /** The queue only logs a handler's exception, which here must fail the run. */
  private static void failOnFault(Runnable handler) {
    try {
      handler.run();
    } catch (RuntimeException fault) {
      throw new AssertionError(fault);
    }
  }
}
