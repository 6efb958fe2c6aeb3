package dev.muster.gateway.stream;

import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;

import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.status.RolloutWaiter;
import dev.muster.model.view.ClusterView;
import dev.muster.state.StateReplica;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Streams a wait's progress whenever it changes, until the wait has an outcome.
 */
public final class WaitStream {
  // Polling is needed because a monitor period or a timeout ends without any change of state.
  private static final Duration TICK = Duration.ofMillis(250);

  private final ClusterView view;
  private final RolloutWaiter vigil;
  private final ResponseStream<Progress> outlet;
  private final Promise<Void> ended = Promise.promise();
  private @Nullable Progress sent;

  private WaitStream(ClusterView view, WaitRequest request, ResponseStream<Progress> outlet) {
    this.view = view;
    this.vigil = new RolloutWaiter(view, request, Instant.now());
    this.outlet = outlet;
  }

  public static Future<Void> run(
      Vertx vertx, StateReplica replica, WaitRequest request, ResponseStream<Progress> outlet) {
    var stream = new WaitStream(replica.view(), request, outlet);
    long timer = vertx.setPeriodic(TICK.toMillis(), fired -> stream.look());
    Runnable unwatch =
        replica.watch(
            touched -> {
              if (stream.vigil.concerns(touched)) stream.look();
            });
    outlet.closed().onComplete(left -> stream.ended.tryComplete());
    stream.look();
    return stream
        .ended
        .future()
        .andThen(
            done -> {
              vertx.cancelTimer(timer);
              unwatch.run();
            });
  }

  private void look() {
    try {
      Progress progress = vigil.look(view, Instant.now());
      boolean last = progress.getOutcome() != OUTCOME_UNSPECIFIED;
      // A slow client skips intermediate progress, but always gets the outcome.
      if (progress.equals(sent) || !(last || outlet.drained().isComplete())) return;
      sent = progress;
      outlet.send(progress);
      if (last) ended.tryComplete();
    } catch (RuntimeException e) {
      ended.tryFail(e);
    }
  }
}
