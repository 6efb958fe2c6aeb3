package dev.muster.state.ledger;

import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.delete;
import static dev.muster.model.SampleRecords.events;
import static dev.muster.model.SampleRecords.onlyIf;
import static dev.muster.model.SampleRecords.put;
import static dev.muster.model.SampleRecords.putNode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.Event;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.VersionedRecord;
import dev.muster.state.ledger.EventRingBuffer.EventId;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LedgerChange;
import dev.muster.store.v1.LedgerSnapshot;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LedgerStateTest {
  private static final Key A = RecordKind.NODE.key("a");

  private final LedgerState ledger = new LedgerState();
  private long logIndex;

  @BeforeEach
  void found() {
    apply(cluster("c", 1));
  }

  @Test
  void aBrokenConditionStopsEveryWriteAndEvent() {
    long version = apply(batch(putNode("a", "first"))).getIndex();
    LedgerSnapshot before = ledger.snapshot();
    Batch change =
        events("changed").toBuilder()
            .addWrites(putNode("b", "second"))
            .addWrites(delete(RecordKind.NODE, "a"))
            .build();

    BatchOutcome outcome = apply(onlyIf(A, 0, onlyIf(RecordKind.NODE.key("b"), 0, change)));

    assertThat(outcome.getConflict()).isEqualTo(A);
    assertThat(outcome.getIndex()).isEqualTo(version);
    assertThat(ledger.snapshot()).isEqualTo(before);
    assertThat(apply(onlyIf(A, version, change)).hasConflict()).isFalse();
  }

  @Test
  void aRecordThatWasDeletedAndMadeAgainHasANewVersion() {
    long version = apply(batch(putNode("a", "same"))).getIndex();
    apply(batch(delete(RecordKind.NODE, "a")));
    apply(onlyIf(A, 0, batch(putNode("a", "same"))));

    assertThat(apply(onlyIf(A, version, batch())).hasConflict()).isTrue();
  }

  @Test
  void aResentBatchGetsItsFirstAnswerEvenAfterASnapshot() {
    Batch once = onlyIf(A, 0, batch(putNode("a", "first"))).toBuilder().setRequestId("r").build();
    BatchOutcome first = apply(once);
    var restored = new LedgerState();
    restored.restore(ledger.snapshot());

    assertThat(apply(once)).isEqualTo(first);
    assertThat(restored.apply(logIndex, once)).isEqualTo(first);
    assertThat(restored.index()).isEqualTo(first.getIndex());
  }

  @Test
  void onlyTheLatestOutcomesAreKept() {
    for (int i = 0; i <= LedgerState.MAX_OUTCOMES; i++)
      apply(Batch.newBuilder().setRequestId("r" + i).build());

    assertThat(ledger.snapshot().getOutcomesCount()).isEqualTo(LedgerState.MAX_OUTCOMES);
    assertThat(ledger.snapshot().getOutcomes(0).getRequestId()).isEqualTo("r1");
  }

  @Test
  void eventsResumeInTheMiddleOfABatchAndStopAtTheReadersIndex() {
    long seen = apply(events("one", "two", "three")).getIndex();
    apply(events("four"));
    List<Event> page = ledger.events("", seen, 1).orElseThrow();

    assertThat(page).extracting(Event::getMessage).containsExactly("one");
    assertThat(ledger.events(page.get(0).getId(), seen, 10).orElseThrow())
        .extracting(Event::getMessage)
        .containsExactly("two", "three");
  }

  @Test
  void aReaderIsToldWhenEventsWereDroppedEvenAfterASnapshot() {
    apply(events("one", "two"));
    List<Event> oldest = ledger.events("", logIndex, 2).orElseThrow();
    for (int i = 0; i < EventRingBuffer.CAPACITY; i++) apply(events("later"));
    var restored = new LedgerState();
    restored.restore(ledger.snapshot());

    for (LedgerState each : List.of(ledger, restored)) {
      assertThat(each.events(oldest.get(0).getId(), logIndex, 1)).isEmpty();
      assertThat(each.events(oldest.get(1).getId(), logIndex, Integer.MAX_VALUE).orElseThrow())
          .hasSize(EventRingBuffer.CAPACITY);
    }
  }

  @ParameterizedTest
  @CsvSource({"other, 1", "c, 2"})
  void anIdFromAnotherHistoryCannotBeResumed(String cluster, long generation) {
    apply(events("one"));
    String foreign = new EventId(cluster, generation, logIndex, 0).text();

    assertThat(ledger.events(foreign, logIndex, 1)).isEmpty();
  }

  @Test
  void afterARestoreOnlyTheEventsOfTheBackupCanBeResumed() {
    apply(events("in the backup"));
    String kept = ledger.events("", logIndex, 1).orElseThrow().get(0).getId();
    String lost = new EventId("c", 1, logIndex + 1, 0).text();
    apply(cluster("c", 2));
    apply(events("since"));

    assertThat(ledger.events(kept, logIndex, 9).orElseThrow())
        .extracting(Event::getMessage)
        .containsExactly("since");
    assertThat(ledger.events(lost, logIndex, 9)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"7", "c.1.x.0", "c.1.99999999999999999999.0"})
  void aMalformedIdIsNamed(String id) {
    assertThatThrownBy(() -> ledger.events(id, logIndex, 1))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(id);
  }

  @Test
  void aFollowerGetsChangesUntilItFallsFarBehind() {
    LedgerSubscription follower = ledger.subscribe(() -> {});
    assertThat(follower.take().allRecords().orElseThrow()).hasSize(1);

    apply(batch(putNode("a", "first")));
    assertThat(follower.take().changes())
        .extracting(LedgerChange::getIndex)
        .containsExactly(logIndex);

    for (int i = 0; i <= LedgerSubscription.MAX_BACKLOG; i++)
      apply(batch(putNode("a", "name" + i)));
    LedgerSubscription.Update progress = follower.take();
    assertThat(progress.changes()).isEmpty();
    assertThat(progress.allRecords().orElseThrow())
        .extracting(VersionedRecord::version)
        .containsExactlyInAnyOrder(1L, logIndex);
  }

  private BatchOutcome apply(Batch batch) {
    return ledger.apply(++logIndex, batch);
  }

  private static Batch cluster(String id, long generation) {
    return batch(
        put(
            RecordKind.CLUSTER,
            ClusterRecord.newBuilder().setId(id).setGeneration(generation).build()));
  }
}
