package dev.muster.state;

import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.on;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Ticker;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.ledger.LedgerWriter;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.CacheDelta;
import dev.muster.store.v1.TaskRecord;
import dev.muster.time.SteadyClock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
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

  @Test
  void aJumpOfTheClockMovesTheTimesThatItGaveBeforeAndNoOthers() throws InterruptedException {
    var hostTime = new AtomicReference<>(Instant.EPOCH);
    var stopped =
        new Ticker() {
          @Override
          public long read() {
            return 0;
          }
        };
    var replica =
        new HazelcastReplica(
            context,
            batch -> new CompletableFuture<>(),
            StateTimeouts.STANDARD,
            new SteadyClock(hostTime::get, stopped));
    // The clock is an hour slow, and the first record is from a host whose clock is right.
    replica.applyDelta(stamped(1, "loaded", Instant.EPOCH.plus(Duration.ofHours(1))));
    result(replica.loaded());
    context.runOnContext(turn -> replica.view().useOwnClock());
    replica.applyDelta(stamped(2, "before", hostTime.get()));
    assertThat(on(context, () -> replica.view().index())).isEqualTo(2);

    hostTime.set(Instant.EPOCH.plus(Duration.ofHours(1)));
    replica.applyDelta(stamped(3, "after", hostTime.get()));

    assertThat(on(context, () -> replica.view().all(RecordKind.TASK)))
        .extracting(task -> ProtoTimes.instant(task.getDesiredTime()))
        .containsExactly(hostTime.get(), hostTime.get(), hostTime.get());
  }

  private static CacheDelta stamped(long index, String task, Instant time) {
    var proposal = new Proposal(new ClusterView(), time);
    proposal.put(
        RecordKind.TASK,
        TaskRecord.newBuilder().setId(task).setDesiredTime(proposal.timestamp()).build());
    CacheDelta.Builder delta = CacheDelta.newBuilder();
    delta.addChangesBuilder().setIndex(index).addAllWrites(proposal.toBatch().getWritesList());
    return delta.build();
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
        () ->
            new HazelcastReplica(context, ledger, timing, SteadyClock.SYSTEM)
                .commit(batch(putNode("a", "name"))));
  }
}
