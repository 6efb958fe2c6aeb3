package dev.muster.gateway.stream;

import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;

import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.status.DeployOutcomeRecorder;
import dev.muster.model.status.RolloutWaiter;
import dev.muster.model.view.ClusterView;
import dev.muster.state.StateReplica;
import dev.muster.state.commit.CommitQueue;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Streams a wait's progress whenever it changes, until the wait has an outcome. */
public final class WaitStream {
  // Polling is needed because a monitor period or a timeout ends without any change of state.
  private static final Duration POLL_INTERVAL = Duration.ofMillis(250);

  private final StateReplica replica;
  private final ClusterView view;
  private final CommitQueue commits;
  private final RolloutWaiter waiter;
  private final ResponseStream<Progress> response;
  private final Promise<Void> ended = Promise.promise();
  private @Nullable Progress lastSent;

  private WaitStream(
      StateReplica replica,
      CommitQueue commits,
      WaitRequest request,
      ResponseStream<Progress> response) {
    this.commits = commits;
    this.replica = replica;
    this.view = replica.view();
    this.waiter = new RolloutWaiter(view, request, replica.now());
    this.response = response;
  }

  public static Future<Void> run(
      Vertx vertx,
      StateReplica replica,
      CommitQueue commits,
      WaitRequest request,
      ResponseStream<Progress> response) {
    var stream = new WaitStream(replica, commits, request, response);
    long timer = vertx.setPeriodic(POLL_INTERVAL.toMillis(), fired -> stream.poll());
    Runnable unwatch =
        replica.watch(
            changes -> {
              if (stream.waiter.isAffectedBy(changes)) stream.poll();
            });
    response.closed().onComplete(left -> stream.ended.tryComplete());
    stream.poll();
    return stream
        .ended
        .future()
        .andThen(
            done -> {
              vertx.cancelTimer(timer);
              unwatch.run();
            });
  }

  private void poll() {
    if (lastSent != null && lastSent.getOutcome() != OUTCOME_UNSPECIFIED) return;
    try {
      Progress progress = waiter.poll(view, replica.now());
      boolean last = progress.getOutcome() != OUTCOME_UNSPECIFIED;
      // A slow client skips intermediate progress, but always gets the outcome.
      if (progress.equals(lastSent) || !(last || response.drained().isComplete())) return;
      lastSent = progress;
      if (last) finish(progress);
      else response.send(progress);
    } catch (RuntimeException e) {
      ended.tryFail(e);
    }
  }

  /** Records the outcome first, or the client's next command could make it look superseded. */
  private void finish(Progress outcome) {
    Future<?> recorded =
        DeployOutcomeRecorder.hasWork(view)
            ? commits.submitInternal(DeployOutcomeRecorder.continuing(waiter)::decide)
            : Future.succeededFuture();
    recorded.onComplete(
        either -> {
          if (!ended.future().isComplete()) response.send(outcome);
          ended.tryComplete();
        });
  }
}
