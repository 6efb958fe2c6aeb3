package dev.muster.agent.lifecycle;

import static dev.muster.agent.lifecycle.ContainerAction.*;
import static dev.muster.api.v1.DesiredState.*;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.TaskState.*;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StopSequenceTest {
  private final TaskLifecycleFixture task = new TaskLifecycleFixture();

  @Test
  void aStopLeavesTheIngressDrainsSignalsWaitsAndRemoves() {
    task.running().drained = false;
    task.desired = DESIRED_STATE_STOP;
    assertThat(task.settle()).isEmpty();
    assertThat(task.serves()).isFalse();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_STOPPING);
    assertThat(task.status().hasDue()).isFalse();

    task.drained = true;
    assertThat(task.after(3)).containsExactly(SIGNAL);
    assertThat(task.status().getDue()).isEqualTo(ProtoTimes.timestamp(task.now.plusSeconds(10)));
    assertThat(task.after(9)).isEmpty();
    assertThat(task.after(1)).containsExactly(REMOVE);
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_STOPPED);
    assertThat(task.status().getProblemReportsList()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"true, 4", "false, 10"})
  void theDrainLastsFromItsMinimumToItsMaximum(boolean drained, long seconds) {
    task.template.setMinDrain(TaskLifecycleFixture.seconds(4));
    task.running().drained = drained;
    task.desired = DESIRED_STATE_STOP;
    task.settle();
    assertThat(task.after(seconds - 1)).isEmpty();
    assertThat(task.after(1)).containsExactly(SIGNAL);
  }

  @Test
  void socketsAreWatchedFromTheOrderToStopUntilTheContainerIsGone() {
    Template template = task.template.build();
    task.running().drained = false;
    assertThat(TaskStateMachine.needsSockets(task.memory, DESIRED_STATE_RUN, template)).isFalse();
    assertThat(TaskStateMachine.needsSockets(task.memory, DESIRED_STATE_STOP, template)).isTrue();

    task.desired = DESIRED_STATE_STOP;
    task.settle();
    assertThat(TaskStateMachine.needsSockets(task.memory, DESIRED_STATE_RUN, template)).isTrue();
  }

  @Test
  void aContainerThatNeverServedDoesNotDrain() {
    task.template
        .setMinDrain(TaskLifecycleFixture.seconds(4))
        .getTaskBuilder()
        .getHealthCheckBuilder()
        .addTest("CMD");
    task.settle();
    task.desired = DESIRED_STATE_STOP;
    assertThat(task.settle()).containsExactly(SIGNAL);
  }

  @Test
  void aNewGracePeriodAppliesToAStopUnderWay() {
    task.running().desired = DESIRED_STATE_STOP;
    task.settle();
    task.template.getTaskBuilder().setStopGracePeriod(TaskLifecycleFixture.seconds(2));
    assertThat(task.after(2)).containsExactly(REMOVE);
  }

  @Test
  void aKillWaitsForNothing() {
    task.running().drained = false;
    task.desired = DESIRED_STATE_KILL;
    assertThat(task.settle()).containsExactly(REMOVE);
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_STOPPED);
  }

  @Test
  void itIsNotStoppedWhileTheEngineRefusesTheRemoval() {
    task.running().desired = DESIRED_STATE_KILL;
    assertThat(task.refused(EngineError.Kind.REFUSED, "device busy").wakeTime()).isPresent();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_STOPPING);
    assertThat(task.problem(task.status().getBlockedBy()).getMessage()).isEqualTo("device busy");
  }

  @Test
  void aRefusedSignalIsReportedAndDoesNotStallTheStop() {
    task.running().desired = DESIRED_STATE_STOP;
    task.refused(EngineError.Kind.REFUSED, "Invalid signal: SIGODD");
    assertThat(task.after(10)).containsExactly(REMOVE);
    assertThat(task.problem(Cause.CAUSE_STUCK).getMessage()).contains("SIGODD");
  }

  @Test
  void aContainerThatAppearsAfterTheEndIsRemoved() {
    task.refused(EngineError.Kind.NO_ANSWER, "too slow");
    task.desired = DESIRED_STATE_STOP;
    task.settle();
    task.becomes(ObservedContainer.State.CREATED);
    assertThat(task.settle()).containsExactly(REMOVE);
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_STOPPED);
  }
}
