package dev.muster.state;

import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.on;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.state.ledger.LedgerWriter;
import dev.muster.store.v1.BatchOutcome;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A replica's commits, against a ledger that loses its answers. */
class HazelcastReplicaTest {
  private final Vertx vertx = Vertx.vertx();
  private final Context context = vertx.getOrCreateContext();
  private final List<String> requestIds = new CopyOnWriteArrayList<>();

  @AfterEach
  void close() {
    result(vertx.close());
  }

  @Test
  void aBatchIsResentUnderTheSameId() {
    result(commit(Duration.ofHours(1), 2));

    assertThat(requestIds).hasSize(3).containsOnly(requestIds.get(0)).doesNotContain("");
  }

  @Test
  void silenceIsAnUnknownOutcomeAndNotARefusal() {
    assertThatThrownBy(() -> result(commit(Duration.ofMillis(20), Integer.MAX_VALUE)))
        .cause()
        .isInstanceOf(CommitOutcomeUnknownException.class)
        .hasMessageContaining("did not confirm");
  }

  private Future<Long> commit(Duration limit, int lostAnswers) {
    LedgerWriter ledger =
        batch -> {
          requestIds.add(batch.getRequestId());
          return requestIds.size() > lostAnswers
              ? CompletableFuture.completedFuture(BatchOutcome.getDefaultInstance())
              : CompletableFuture.failedFuture(new IOException("connection reset"));
        };
    StateTimeouts usual = StateTimeouts.STANDARD;
    var timing =
        new StateTimeouts(
            /* commit= */ limit,
            usual.attempt(),
            /* retry= */ Duration.ofMillis(1),
            usual.cachePoll(),
            usual.feedRetention(),
            usual.heartbeat(),
            usual.heartbeatExpiry(),
            usual.sweep(),
            usual.decisionRetry(),
            usual.timeSlice(),
            usual.leaseRelease());
    return on(
        context,
        () -> new HazelcastReplica(context, ledger, timing).commit(batch(putNode("a", "name"))));
  }
}
