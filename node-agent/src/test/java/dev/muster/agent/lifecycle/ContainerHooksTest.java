package dev.muster.agent.lifecycle;

import static dev.muster.agent.lifecycle.ContainerAction.CREATE;
import static dev.muster.agent.lifecycle.ContainerAction.PREPARE_HOOK;
import static dev.muster.agent.lifecycle.ContainerAction.REMOVE;
import static dev.muster.agent.lifecycle.ContainerAction.SIGNAL;
import static dev.muster.agent.lifecycle.ContainerAction.START;
import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ON_FAILURE;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Hook;
import dev.muster.api.v1.Problem;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ProtoTimes;
import java.util.List;
import org.junit.jupiter.api.Test;

class ContainerHooksTest {
  private static final Hook STEP = Hook.newBuilder().addCommand("step").build();

  private final TaskLifecycleFixture task = new TaskLifecycleFixture();

  @Test
  void aTaskServesOnlyOnceEveryStepHasSucceeded() {
    task.template.getTaskBuilder().addPostStart(STEP).addPostStart(STEP);

    assertThat(task.settle()).containsExactly(CREATE, START, PREPARE_HOOK);
    assertThat(exits(0)).containsExactly(PREPARE_HOOK);
    assertThat(task.status().getRunningHook()).isEqualTo("post_start[1]");
    assertThat(ProtoTimes.instant(task.status().getDue())).isEqualTo(task.now.plusSeconds(300));
    assertThat(task.serves()).isFalse();
    assertThat(exits(0)).isEmpty();
    assertThat(task.serves()).isTrue();
    assertThat(task.status().getRunningHook()).isEmpty();

    assertThat(task.crashes())
        .as("the next container has them again")
        .endsWith(START, PREPARE_HOOK);
    assertThat(task.status().getRunningHook()).isEqualTo("post_start[0]");
  }

  @Test
  void aFailedPostStartEndsTheAttemptWithItsOutput() {
    task.template.getTaskBuilder().addPostStart(STEP).addPostStart(STEP);
    task.settle();

    assertThat(exits(3)).isEmpty();
    assertThat(task.after(2)).containsExactly(SIGNAL);

    Problem problem = task.problem(CAUSE_HOOK_FAILED);
    assertThat(problem.getMessage()).isEqualTo("post_start[0] failed: it exited with code 3");
    assertThat(problem.getLastLogsList()).containsExactly("output");
    assertThat(task.status().hasFirstFailureTime()).isTrue();
    assertThat(task.status().hasFirstRunningTime()).isFalse();
  }

  @Test
  void aRestartedAgentFollowsTheSameCommandUntilItsTimeLimit() {
    task.template
        .putServiceLabels(MusterLabels.HOOK_TIMEOUT, "20s")
        .getTaskBuilder()
        .addPostStart(STEP);
    task.settle();

    task.now = task.now.plusSeconds(60);
    task.memory = ContainerHooks.onAgentRestarted(task.memory, task.now);

    assertThat(task.after(19)).isEmpty();
    assertThat(task.after(1)).isEmpty();
    assertThat(task.after(2)).containsExactly(SIGNAL);
    assertThat(task.problem(CAUSE_HOOK_FAILED).getMessage()).endsWith("time limit of 20s");
  }

  @Test
  void aHookThatEndsWithItsContainerIsNotBlamed() {
    task.template.getTaskBuilder().addPostStart(STEP);
    task.template.getRestartPolicyBuilder().setCondition(RESTART_CONDITION_ON_FAILURE);
    task.settle();

    assertThat(exits(137)).isEmpty();
    task.exits(0, false);
    task.settle();

    assertThat(task.status().getState()).isEqualTo(TASK_STATE_COMPLETED);
  }

  @Test
  void preStopRunsBetweenTheDrainAndTheSignal() {
    task.template.getTaskBuilder().addPreStop(STEP).addPreStop(STEP);
    task.running();
    task.desired = DESIRED_STATE_STOP;
    task.drained = false;

    assertThat(task.settle()).isEmpty();
    task.drained = true;
    assertThat(task.settle()).containsExactly(PREPARE_HOOK);
    task.drained = false;
    assertThat(exits(0)).containsExactly(PREPARE_HOOK);
    assertThat(exits(0)).containsExactly(SIGNAL);
  }

  @Test
  void aPreStopThatHangsIsNotedAndTheStopGoesOn() {
    task.template.getTaskBuilder().addPreStop(STEP).addPreStop(STEP);
    task.running();
    task.desired = DESIRED_STATE_STOP;
    task.settle();

    assertThat(task.after(60)).containsExactly(SIGNAL);
    assertThat(task.after(10)).containsExactly(REMOVE);
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_STOPPED);
    assertThat(task.problem(CAUSE_HOOK_FAILED).getMessage()).startsWith("pre_stop[0] failed");
  }

  @Test
  void aStopDoesNotWaitForPostStartNorAKillForPreStop() {
    task.template.getTaskBuilder().addPostStart(STEP).addPreStop(STEP);
    task.settle();

    task.desired = DESIRED_STATE_STOP;
    assertThat(task.settle()).containsExactly(PREPARE_HOOK);
    assertThat(task.status().getRunningHook()).isEqualTo("pre_stop[0]");
    task.desired = DESIRED_STATE_KILL;
    assertThat(task.settle()).containsExactly(REMOVE);
    assertThat(task.memory.hasHook()).isFalse();
  }

  @Test
  void aCommandThatTheEngineRefusesIsAFailure() {
    task.template.getTaskBuilder().addPreStop(STEP);
    task.running();
    task.desired = DESIRED_STATE_STOP;

    task.refused(EngineError.Kind.REFUSED, "no such user");

    assertThat(task.settle()).containsExactly(SIGNAL);
    assertThat(task.problem(CAUSE_HOOK_FAILED).getMessage()).endsWith("no such user");
  }

  private List<ContainerAction> exits(int code) {
    task.memory = ContainerHooks.onExit(task.memory, code, List.of("output"));
    return task.settle();
  }
}
