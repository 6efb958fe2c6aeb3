package dev.muster.agent.lifecycle;

import static dev.muster.agent.lifecycle.ContainerAction.*;
import static dev.muster.api.v1.Cause.*;
import static dev.muster.api.v1.TaskState.*;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RestartCondition;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.TaskState;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ContainerExitHandlerTest {
  private final TaskLifecycleFixture task = new TaskLifecycleFixture();
  private final RestartPolicy.Builder policy = task.template.getRestartPolicyBuilder();

  @Test
  void theFirstRestartIsAtOnceAndLaterOnesBackOffToAMinute() {
    assertThat(task.running().crashes()).containsExactly(EXAMINE, REMOVE, CREATE, START);

    for (long wait : List.of(1, 2, 4, 8, 16, 32, 60, 60)) {
      assertThat(task.crashes()).containsExactly(EXAMINE, REMOVE);
      assertThat(task.status().getState()).isEqualTo(TASK_STATE_WAITING);
      assertThat(task.status().getBlockedBy()).isEqualTo(CAUSE_EXITED);
      assertThat(task.problem(CAUSE_EXITED).getNextAttemptTime())
          .isEqualTo(ProtoTimes.timestamp(task.now.plusSeconds(wait)));
      assertThat(task.after(wait - 1)).isEmpty();
      assertThat(task.after(1)).containsExactly(CREATE, START);
    }

    Problem exited = task.problem(CAUSE_EXITED);
    assertThat(exited.getCount()).isEqualTo(9);
    assertThat(exited.getExitCode()).isEqualTo(3);
    assertThat(exited.getLastLogsList()).containsExactly("last words");
    assertThat(exited.hasNextAttemptTime()).isFalse();
    assertThat(task.status().getFirstFailureTime())
        .isEqualTo(ProtoTimes.timestamp(TaskLifecycleFixture.BEGINNING));
  }

  @Test
  void aJobThatSucceedsAtLastIsNoLongerFailing() {
    policy.setCondition(RestartCondition.RESTART_CONDITION_ON_FAILURE);
    task.running().crashes();

    task.exits(0, false);
    task.settle();

    assertThat(task.status().getState()).isEqualTo(TaskState.TASK_STATE_COMPLETED);
    assertThat(task.status().getFailures()).isZero();
  }

  @Test
  void theWaitNeverOverflows() {
    assertThat(ContainerExitHandler.restartDelay(policy.build(), Integer.MAX_VALUE)).hasMinutes(1);
  }

  @Test
  void aGoodRunEndsTheBackOff() {
    task.running().crashes();
    task.after(ContainerExitHandler.FAILURE_RESET_TIME.toSeconds());
    assertThat(task.status().getFailures()).isZero();
    assertThat(task.crashes()).contains(CREATE);
  }

  @Test
  void aFixedDelayAppliesFromTheFirstRestart() {
    policy.setDelay(TaskLifecycleFixture.seconds(5));
    task.running().crashes();
    assertThat(task.after(4)).isEmpty();
    assertThat(task.after(1)).contains(CREATE);
  }

  @ParameterizedTest
  @CsvSource({
    "ANY, 0, RUNNING", "ANY, 1, RUNNING",
    "ON_FAILURE, 0, COMPLETED", "ON_FAILURE, 1, RUNNING",
    "NONE, 0, COMPLETED", "NONE, 1, FAILED"
  })
  void theConditionDecidesWhatFollowsAnExit(String condition, int code, String state) {
    policy.setCondition(RestartCondition.valueOf("RESTART_CONDITION_" + condition));
    task.running().exits(code, false);
    task.settle();

    assertThat(task.status().getState()).isEqualTo(TaskState.valueOf("TASK_STATE_" + state));
    assertThat(task.status().hasFirstFailureTime()).isEqualTo(!state.equals("COMPLETED"));
    assertThat(task.status().getBlockedBy())
        .isEqualTo(state.equals("FAILED") ? CAUSE_EXITED : CAUSE_UNSPECIFIED);
    assertThat(task.problem(CAUSE_EXITED).getGivenUp()).isEqualTo(state.equals("FAILED"));
    assertThat(task.problem(CAUSE_EXITED).getExitCode()).isEqualTo(code);
    assertThat(task.problem(CAUSE_EXITED).getLastLogsList()).containsExactly("last words");
  }

  @Test
  void maxAttemptsCountsOnlyRestartsWithinTheWindow() {
    policy
        .setDelay(TaskLifecycleFixture.seconds(0))
        .setMaxAttempts(2)
        .setWindow(TaskLifecycleFixture.seconds(100));
    task.running().crashes();
    task.after(60);
    task.crashes();
    task.after(60);
    assertThat(task.crashes()).contains(CREATE);

    assertThat(task.crashes()).containsExactly(EXAMINE, REMOVE);
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_FAILED);
    assertThat(task.after(1_000)).isEmpty();
  }

  @Test
  void aKillForLackOfMemoryHasACauseOfItsOwn() {
    task.running().exits(137, true);
    task.settle();
    assertThat(task.problem(CAUSE_OUT_OF_MEMORY).getExitCode()).isEqualTo(137);
  }

  @Test
  void aContainerThatSomeoneRemovedIsReplaced() {
    task.running().container = null;
    assertThat(task.settle()).containsExactly(CREATE, START);
    assertThat(task.problem(CAUSE_EXITED).getMessage()).contains("removed");
  }

  @Test
  void aRunThatWentDownWithItsEngineIsNotBegunAgain() {
    var run = new TaskLifecycleFixture();
    run.template
        .setRun(true)
        .getRestartPolicyBuilder()
        .setCondition(RestartCondition.RESTART_CONDITION_NONE);
    run.running().engineStart = run.now.plusSeconds(1);

    assertThat(run.crashes()).doesNotContain(ContainerAction.CREATE);
    assertThat(run.status().getState()).isEqualTo(TaskState.TASK_STATE_FAILED);
    assertThat(TaskStates.exitCode(run.status())).isEmpty();
  }
}
