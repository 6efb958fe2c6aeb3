package dev.muster.agent.session;

import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.TaskState;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class SentStatusTrackerTest {
  private final SentStatusTracker reporter = new SentStatusTracker();

  @Test
  void onlyTheStepsToAFirstStartCanWait() {
    assertThat(canWait(task(TASK_STATE_PULLING))).isTrue();
    assertThat(canWait(task(TASK_STATE_STARTING))).isTrue();

    assertThat(canWait(task(TASK_STATE_PREPARED))).isFalse();
    assertThat(canWait(task(TASK_STATE_RUNNING))).isFalse();
    assertThat(
            canWait(task(TASK_STATE_STARTING).setFirstRunningTime(Timestamp.getDefaultInstance())))
        .isFalse();
    assertThat(
            canWait(task(TASK_STATE_PULLING).addProblemReports(ProblemReport.getDefaultInstance())))
        .isFalse();
  }

  @Test
  void whatWasToldCanWaitAndNewsOfTheNodeCannot() {
    List<TaskStatus> running = List.of(task(TASK_STATE_RUNNING).build());
    assertThat(reporter.takeReports(running, Optional.empty())).hasSize(1);

    assertThat(reporter.canWait(running, Optional.empty())).isTrue();
    assertThat(reporter.canWait(running, Optional.of(NodeStatus.getDefaultInstance()))).isFalse();
  }

  private boolean canWait(TaskStatus.Builder task) {
    return reporter.canWait(List.of(task.build()), Optional.empty());
  }

  private static TaskStatus.Builder task(TaskState state) {
    return TaskStatus.newBuilder().setTaskId("t").setSequence(1).setState(state);
  }
}
