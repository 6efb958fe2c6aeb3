package dev.muster.model.view;

import static dev.muster.model.SampleRecords.node;
import static dev.muster.model.SampleRecords.put;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.model.SampleRecords.status;
import static dev.muster.model.SampleRecords.task;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.TaskState;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Condition;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ProposalBatcherTest {
  private final ClusterView view = new ClusterView();
  private final ProposalBatcher round = new ProposalBatcher(view);

  @BeforeEach
  void storeOneRunningTask() {
    view.apply(7, List.of(putNode("a", "first"), put(RecordKind.TASK, task("t", "web", "a"))));
    view.observe(status("t", 1, TaskState.TASK_STATE_RUNNING));
    view.takeChanges();
  }

  @Test
  void eachDecisionSeesTheEarlierOnesAndTheBatchRestsOnTheRealView() {
    decide(proposal -> proposal.put(RecordKind.NODE, node("a", "second")));
    decide(proposal -> proposal.put(RecordKind.NODE, node("a", view.nodeName("a") + " and third")));

    Batch batch = round.end();

    assertThat(batch.getWritesList()).containsExactly(putNode("a", "second and third"));
    assertThat(batch.getConditionsList()).extracting(Condition::getVersion).containsExactly(7L);
  }

  @Test
  void theViewIsLeftAsItWasWithItsReports() {
    decide(proposal -> proposal.delete(RecordKind.TASK, "t"));
    decide(proposal -> proposal.put(RecordKind.NODE, node("b", "new")));
    decide(proposal -> assertThat(view.tasksOn("a")).isEmpty());

    round.end();

    assertThat(view.tasksOn("a")).singleElement().matches(TaskView::running);
    assertThat(view.version(RecordKind.TASK.key("t"))).isEqualTo(7);
    assertThat(view.node("b")).isEmpty();
    assertThat(view.takeChanges().isEmpty()).isTrue();
  }

  private void decide(Consumer<Proposal> decision) {
    Proposal proposal = round.propose(Instant.EPOCH);
    decision.accept(proposal);
    round.add(proposal.toBatch());
  }
}
