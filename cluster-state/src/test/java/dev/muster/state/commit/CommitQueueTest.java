package dev.muster.state.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Event;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ViewChanges;
import dev.muster.state.CommitConflictException;
import dev.muster.state.StateReplica;
import dev.muster.store.v1.Batch;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CommitQueueTest {
  private final List<Promise<Long>> writes = new ArrayList<>();
  private Instant now = Instant.EPOCH;
  private final CommitQueue commits = new CommitQueue(new SlowLedger(), () -> now);

  @Test
  void aFullQueueOfChangesThatWriteNothingDrainsAndWritesGoOn() {
    commits.submitInternal(CommitQueueTest::write);
    List<Future<Integer>> queued =
        IntStream.range(0, CommitQueue.CAPACITY)
            .mapToObj(i -> commits.submit("", proposal -> i))
            .toList();

    assertUnavailable(commits.submitInternal(CommitQueueTest::write), "others are waiting");
    writes.get(0).complete(1L);

    assertThat(queued).allMatch(Future::succeeded);
    Future<?> later = commits.submitInternal(CommitQueueTest::write);
    writes.get(1).complete(2L);
    assertThat(later.succeeded()).isTrue();
  }

  @Test
  void aChangeThatMissesItsDeadlineIsRefusedUnwritten() {
    commits.submitInternal(CommitQueueTest::write);
    Future<?> late = commits.submitInternal(CommitQueueTest::write);

    now = now.plus(CommitQueue.DEADLINE).plusSeconds(1);
    writes.get(0).complete(1L);

    assertUnavailable(late, "nothing was changed");
    assertThat(writes).hasSize(1);
  }

  @Test
  void aConflictIsDecidedAgainAheadOfLaterChanges() {
    List<String> decided = new ArrayList<>();
    for (String name : List.of("first", "second"))
      commits.submitInternal(
          proposal -> {
            decided.add(name);
            write(proposal);
          });

    writes.get(0).fail(new CommitConflictException("a record changed"));
    writes.get(1).complete(1L);

    assertThat(decided).containsExactly("first", "first", "second");
  }

  @Test
  void aDecisionOrAHandlerThatThrowsHoldsUpNoOther() {
    commits
        .submitInternal(CommitQueueTest::write)
        .onSuccess(
            done -> {
              throw new IllegalStateException("a faulty handler");
            });
    Future<?> refused =
        commits.submitInternal(
            proposal -> {
              throw ApiException.refused("no");
            });
    Future<?> last = commits.submitInternal(proposal -> {});

    writes.get(0).complete(1L);

    assertThat(refused.cause()).hasMessage("no");
    assertThat(last.succeeded()).isTrue();
  }

  private static void write(Proposal proposal) {
    proposal.record(Event.newBuilder());
  }

  private static void assertUnavailable(Future<?> change, String words) {
    assertThat(change.cause())
        .hasMessageContaining(words)
        .isInstanceOfSatisfying(
            ApiException.class,
            refusal -> assertThat(refusal.status()).isEqualTo(ErrorCode.UNAVAILABLE));
  }

  private final class SlowLedger implements StateReplica {
    private final ClusterView view = new ClusterView();

    @Override
    public ClusterView view() {
      return view;
    }

    @Override
    public Instant now() {
      return now;
    }

    @Override
    public Runnable watch(Consumer<ViewChanges> listener) {
      return () -> {};
    }

    @Override
    public Future<Long> commit(Batch batch) {
      Promise<Long> write = Promise.promise();
      writes.add(write);
      return write.future();
    }
  }
}
