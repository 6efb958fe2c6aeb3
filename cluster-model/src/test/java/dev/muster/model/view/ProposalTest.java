package dev.muster.model.view;

import static dev.muster.model.SampleRecords.node;
import static dev.muster.model.SampleRecords.putNode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.store.v1.Condition;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ProposalTest {
  private final ClusterView view = new ClusterView();
  private final Proposal proposal = new Proposal(view, Instant.EPOCH);

  @BeforeEach
  void storeOneNode() {
    view.apply(7, List.of(putNode("a", "name")));
  }

  @Test
  void eachWriteRequiresWhatTheViewShowed() {
    proposal.delete(RecordKind.NODE, "a");
    proposal.put(RecordKind.NODE, node("b", "name"));

    assertThat(proposal.toBatch().getConditionsList())
        .extracting(condition -> condition.getKey().getName(), Condition::getVersion)
        .containsExactly(tuple("a", 7L), tuple("b", 0L));
    assertThat(proposal.find(RecordKind.NODE, "a")).isEmpty();
    assertThat(proposal.find(RecordKind.NODE, "b")).contains(node("b", "name"));
  }

  @Test
  void changesThatCancelOutLeaveNothingToCommit() {
    proposal.put(RecordKind.NODE, node("a", "other"));
    proposal.put(RecordKind.NODE, node("a", "name"));
    proposal.put(RecordKind.NODE, node("b", "name"));
    proposal.delete(RecordKind.NODE, "b");

    assertThat(proposal.isEmpty()).isTrue();
  }

  @Test
  void itWakesAtTheEarliestTimeStillToCome() {
    assertThat(proposal.hasReached(Instant.EPOCH)).isTrue();
    assertThat(proposal.hasReached(Instant.ofEpochSecond(5))).isFalse();
    assertThat(proposal.hasReached(Instant.ofEpochSecond(9))).isFalse();

    assertThat(proposal.wakeTime()).contains(Instant.ofEpochSecond(5));
  }
}
