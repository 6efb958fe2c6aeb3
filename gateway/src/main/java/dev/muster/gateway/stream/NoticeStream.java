package dev.muster.gateway.stream;

import com.google.protobuf.util.Durations;
import dev.muster.api.v1.ClusterNotice;
import dev.muster.api.v1.WatchClusterRequest;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.StateReplica;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;

/**
 * Tells a client that the view has changed, however often it has, and that the gateway is alive.
 */
public final class NoticeStream {
  private static final Duration TICK = Duration.ofMillis(250);
  private static final int TICKS_PER_HEARTBEAT = 4;

  private final ResponseStream<ClusterNotice> response;
  private boolean changed = true;
  private int quietTicks;

  private NoticeStream(ResponseStream<ClusterNotice> response) {
    this.response = response;
  }

  public static Future<Void> run(
      Vertx vertx,
      StateReplica replica,
      WatchClusterRequest request,
      ResponseStream<ClusterNotice> response) {
    var stream = new NoticeStream(response);
    Promise<Void> ended = Promise.promise();
    if (request.hasTimeout()) {
      long timer = vertx.setTimer(millis(request), fired -> ended.tryComplete());
      ended.future().onComplete(done -> vertx.cancelTimer(timer));
    }
    Runnable unwatch = replica.watch(changes -> stream.changed |= !changes.isEmpty());
    long ticker = vertx.setPeriodic(TICK.toMillis(), fired -> stream.tick());
    response.closed().onComplete(left -> ended.tryComplete());
    stream.tick();
    return ended
        .future()
        .andThen(
            done -> {
              vertx.cancelTimer(ticker);
              unwatch.run();
            });
  }

  private static long millis(WatchClusterRequest request) {
    if (!Durations.isValid(request.getTimeout()) || !Durations.isPositive(request.getTimeout()))
      throw ApiException.invalid("the timeout must be longer than zero");
    return Math.max(1, ProtoTimes.duration(request.getTimeout()).toMillis());
  }

  private void tick() {
    boolean due = changed || ++quietTicks >= TICKS_PER_HEARTBEAT;
    if (!due || !response.drained().isComplete()) return;
    response.send(ClusterNotice.newBuilder().setChanged(changed).build());
    changed = false;
    quietTicks = 0;
  }
}
