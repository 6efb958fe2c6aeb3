package dev.muster.agent.lifecycle;

import static dev.muster.agent.lifecycle.ContainerAction.*;
import static dev.muster.api.v1.Cause.*;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.DesiredState.*;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.TaskState.*;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.agent.images.ImagePullState;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.RestartCondition;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TaskStateMachineTest {
  private final TaskLifecycleFixture task = new TaskLifecycleFixture();

  @Test
  void aPreparedTaskStartsNothingUntilItIsToldToRun() {
    task.desired = DESIRED_STATE_PREPARE;
    assertThat(task.settle()).isEmpty();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_PREPARED);
    assertThat(task.status().getImage()).isEqualTo(TaskLifecycleFixture.PRESENT.image());

    task.desired = DESIRED_STATE_RUN;
    assertThat(task.settle()).containsExactly(CREATE, START);
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_RUNNING);
    assertThat(task.status().getAttempts()).isEqualTo(1);
  }

  @Test
  void aFailingPullBlocksTheTaskThroughItsRetriesAndIsNoFailure() {
    var notFound =
        ProblemReport.newBuilder()
            .setSeries("pull")
            .setProblem(Problem.newBuilder().setCause(CAUSE_IMAGE_NOT_FOUND))
            .build();
    task.image = ImagePullState.waiting(List.of(notFound), CAUSE_IMAGE_NOT_FOUND);
    assertThat(task.settle()).isEmpty();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_WAITING);

    task.image =
        ImagePullState.pulling(
            PullProgress.newBuilder().setTotalBytes(9).build(),
            List.of(notFound),
            CAUSE_IMAGE_NOT_FOUND);
    task.settle();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_PULLING);
    assertThat(task.status().getBlockedBy()).isEqualTo(CAUSE_IMAGE_NOT_FOUND);
    assertThat(task.status().getPull().getTotalBytes()).isEqualTo(9);

    task.image = TaskLifecycleFixture.PRESENT;
    task.decide();
    assertThat(task.status().getBlockedBy()).isEqualTo(CAUSE_UNSPECIFIED);
    assertThat(task.status().getProblemReportsList()).containsExactly(notFound);
    assertThat(task.status().hasFirstFailureTime()).isFalse();
  }

  @Test
  void itRunsAndServesOnlyOnceItIsHealthy() {
    task.template.getTaskBuilder().getHealthCheckBuilder().addTest("CMD");
    task.settle();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_STARTING);
    assertThat(task.status().getDue()).isEqualTo(ProtoTimes.timestamp(task.now.plusSeconds(90)));
    assertThat(task.serves()).isFalse();

    task.running();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_RUNNING);
    assertThat(task.status().hasDue()).isFalse();
    assertThat(task.serves()).isTrue();
  }

  @Test
  void anUnhealthyContainerLeavesTheIngressAndIsReplaced() {
    task.running().becomes(ObservedContainer.State.UNHEALTHY);
    assertThat(task.serves()).isFalse();
    assertThat(task.settle()).containsExactly(EXAMINE, SIGNAL);
    assertThat(task.problem(CAUSE_UNHEALTHY).getMessage())
        .isEqualTo("its health check failed: no answer");

    task.exits(143, false);
    assertThat(task.settle()).containsExactly(REMOVE, CREATE, START);
    assertThat(task.status().getProblemReportsCount()).isEqualTo(1);
    assertThat(task.status().getFailures()).isEqualTo(1);
  }

  @Test
  void aContainerThatWentDownWithItsEngineIsReplacedWhateverThePolicy() {
    task.template.getRestartPolicyBuilder().setCondition(RestartCondition.RESTART_CONDITION_NONE);
    task.running().exits(0, false);
    task.engineStart = task.now.plusSeconds(1);

    assertThat(task.after(2)).containsExactly(EXAMINE, REMOVE, CREATE, START);
    assertThat(task.status().getFailures()).isZero();
    assertThat(task.status().hasFirstFailureTime()).isFalse();
  }

  @Test
  void aContainerThatOutlivesAnOutageRunsSinceItFirstDid() {
    task.running();
    for (int look = 0; look < 3; look++) {
      task.memory =
          ContainerActionResultHandler.onEngineDown(
              task.memory, task.desired, "no socket", task.now);
    }
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_WAITING);
    assertThat(task.problem(CAUSE_ENGINE_UNAVAILABLE).getCount()).isEqualTo(1);
    assertThat(task.serves()).isTrue();

    assertThat(task.after(5)).isEmpty();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_RUNNING);
    assertThat(task.status().getSince())
        .isEqualTo(ProtoTimes.timestamp(TaskLifecycleFixture.BEGINNING));
    assertThat(task.status().getBlockedBy()).isEqualTo(CAUSE_UNSPECIFIED);
  }

  @Test
  void anEngineThatAnswersAgainIsNoLongerTheReason() {
    task.image =
        ImagePullState.pulling(PullProgress.getDefaultInstance(), List.of(), CAUSE_UNSPECIFIED);
    task.memory =
        ContainerActionResultHandler.onEngineDown(task.memory, task.desired, "no socket", task.now);
    task.settle();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_PULLING);
    assertThat(task.status().getBlockedBy()).isEqualTo(CAUSE_UNSPECIFIED);
  }

  @Test
  void aContainerThatCannotBeLookedAtDoesNotCountAsRunning() {
    TaskStatus status =
        ContainerActionResultHandler.onNoAnswer(task.running().memory, "too slow", task.now)
            .checkpoint()
            .getStatus();
    assertThat(status.getState()).isEqualTo(TASK_STATE_WAITING);
    assertThat(status.getBlockedBy()).isEqualTo(CAUSE_ENGINE_UNAVAILABLE);
  }

  @Test
  void aRunningContainerIsAdoptedEvenWithoutAMemoryOfIt() {
    task.running().crashes();
    task.memory = TaskStateMachine.initialCheckpoint("task", task.now);

    assertThat(task.settle()).isEmpty();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_RUNNING);
    assertThat(task.status().getAttempts()).isEqualTo(2);
  }

  @Test
  void aCreateWithoutAnAnswerIsRepeatedAsTheSameAttempt() {
    assertThat(task.refused(EngineError.Kind.NO_ANSWER, "too slow").wakeTime()).isPresent();
    assertThat(task.settle()).containsExactly(CREATE, START);
    assertThat(task.status().getAttempts()).isEqualTo(1);
    assertThat(task.status().hasFirstFailureTime()).isFalse();
  }

  @Test
  void anImageThatVanishesCostsNoAttempt() {
    task.refused(EngineError.Kind.IMAGE_GONE, "No such image");
    task.image =
        ImagePullState.pulling(PullProgress.getDefaultInstance(), List.of(), CAUSE_UNSPECIFIED);
    assertThat(task.settle()).isEmpty();
    assertThat(task.status().getState()).isEqualTo(TASK_STATE_PULLING);
    assertThat(task.status().getAttempts()).isZero();
    assertThat(task.status().getProblemReportsList()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "executable file not found, CAUSE_START_FAILED",
    "bind: address already in use, CAUSE_PORT_IN_USE",
    "exec: \"address already in use\": executable file not found in $PATH, CAUSE_START_FAILED",
    "bind source path does not exist: /srv/no space left on device, CAUSE_START_FAILED",
    "port is already allocated, CAUSE_PORT_IN_USE",
    "mkdir: no space left on device, CAUSE_DISK_FULL"
  })
  void aRefusedStartIsAFailureInTheEnginesWords(String words, Cause cause) {
    task.decide();
    task.becomes(ObservedContainer.State.CREATED);
    task.refused(EngineError.Kind.REFUSED, words);

    assertThat(task.status().getBlockedBy()).isEqualTo(cause);
    assertThat(task.problem(cause).getMessage()).isEqualTo(words);
    assertThat(task.settle()).containsExactly(REMOVE, CREATE, START);
  }

  @Test
  void aContainerThatHasBeenExaminedNoLongerStandsAsRunning() {
    Instant now = Instant.EPOCH;
    TaskCheckpoint running =
        TaskCheckpoint.newBuilder()
            .setStatus(TaskStatus.newBuilder().setState(TASK_STATE_RUNNING))
            .build();
    var dead =
        new ObservedContainer(
            "c1",
            1,
            ObservedContainer.State.EXITED,
            now,
            Optional.of(new ObservedContainer.Exit(now, 1, false, "")),
            Duration.ZERO,
            "",
            Map.of(),
            List.of(),
            Map.of(),
            Optional.empty());

    TaskCheckpoint examined =
        ContainerActionResultHandler.onExamined(
            running, Template.getDefaultInstance(), dead, new ExitDetails(List.of(), now), now);

    assertThat(examined.getStatus().getState()).isEqualTo(TASK_STATE_WAITING);
  }

  @ParameterizedTest
  @CsvSource({"443,0,TASK_STATE_STARTING", "80,0,TASK_STATE_RUNNING", "443,3,TASK_STATE_RUNNING"})
  void aTaskRunsOnceItListensOnAPublishedPortOrHasHadItsTime(
      int listening, int seconds, TaskState state) {
    Instant start = Instant.EPOCH;
    var container =
        new ObservedContainer(
            "c1",
            1,
            ObservedContainer.State.HEALTHY,
            start,
            Optional.empty(),
            Duration.ZERO,
            "",
            Map.of(),
            List.of(),
            Map.of(),
            Optional.of(new ObservedContainer.Sockets(Set.of(listening), Set.of())));
    Template template = Template.newBuilder().addRoutes(Port.newBuilder().setTarget(80)).build();

    TaskTransition step =
        TaskStateMachine.next(
            TaskStateMachine.initialCheckpoint("a", start),
            new StateMachineInputs(
                DESIRED_STATE_RUN,
                template,
                Optional.of(container),
                Optional.empty(),
                true,
                start.plusSeconds(seconds)));

    assertThat(step.checkpoint().getStatus().getState()).isEqualTo(state);
    assertThat(TaskStateMachine.needsSockets(step.checkpoint(), DESIRED_STATE_RUN, template))
        .as("whether its sockets are read for the next step")
        .isEqualTo(state == TaskState.TASK_STATE_STARTING);
  }
}
