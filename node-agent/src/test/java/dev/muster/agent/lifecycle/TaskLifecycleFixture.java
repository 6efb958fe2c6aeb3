package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;

import dev.muster.agent.images.ImagePullState;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Steps one task through the task state machine, with a container and a clock that the test
 * controls.
 */
final class TaskLifecycleFixture {

  static final Instant BEGINNING = Instant.parse("2030-01-01T00:00:00Z");
  static final ImagePullState PRESENT =
      ImagePullState.present(
          "web:1", PinnedImage.newBuilder().setImageId("sha256:1").build(), List.of());

  final Template.Builder template = Template.newBuilder().setMaxDrain(seconds(10));
  DesiredState desired = DESIRED_STATE_RUN;
  ImagePullState image = PRESENT;
  boolean drained = true;
  Instant now = BEGINNING;
  Instant engineStart = Instant.EPOCH;
  TaskCheckpoint memory = TaskStateMachine.initialCheckpoint("task", now);
  ObservedContainer container;

  TaskLifecycleFixture() {
    template.getTaskBuilder().setStopGracePeriod(seconds(10));
  }

  static com.google.protobuf.Duration seconds(long count) {
    return ProtoTimes.proto(Duration.ofSeconds(count));
  }

  TaskTransition decide() {
    memory = ContainerHooks.enforceTimeLimit(memory, template.build(), List.of(), now);
    TaskTransition step =
        TaskStateMachine.next(
            memory,
            new StateMachineInputs(
                desired,
                template.build(),
                Optional.ofNullable(container),
                Optional.of(image),
                drained,
                now));
    memory = step.checkpoint();
    return step;
  }

  /** Carries out actions until there are none, as an engine that never fails would. */
  List<ContainerAction> settle() {
    List<ContainerAction> done = new ArrayList<>();
    for (TaskTransition step = decide(); step.action().isPresent(); step = decide()) {
      ContainerAction action = step.action().get();
      done.add(action);
      switch (action) {
        case CREATE -> becomes(ObservedContainer.State.CREATED);
        case START ->
            becomes(
                template.getTask().hasHealthCheck()
                    ? ObservedContainer.State.CHECKING
                    : ObservedContainer.State.HEALTHY);
        case PREPARE_HOOK ->
            memory = ContainerHooks.onPrepared(memory, ContainerHooks.stepName(memory), now);
        case SIGNAL -> memory = ContainerActionResultHandler.onSignalSent(memory, now);
        case REMOVE -> container = null;
        case EXAMINE -> {
          var words =
              new ExitDetails(
                  List.of(LogLine.newBuilder().setText("last words").build()), engineStart);
          memory =
              ContainerActionResultHandler.onExamined(
                  memory, template.build(), container, words, now);
        }
      }
    }
    return done;
  }

  TaskLifecycleFixture running() {
    settle();
    becomes(ObservedContainer.State.HEALTHY);
    settle();
    return this;
  }

  TaskTransition refused(EngineError.Kind kind, String message) {
    ContainerAction action = decide().action().orElseThrow();
    TaskTransition step =
        ContainerActionResultHandler.onActionFailed(
            memory, template.build(), action, new EngineError(kind, message), now);
    memory = step.checkpoint();
    return step;
  }

  void becomes(ObservedContainer.State state) {
    describe(state, Optional.empty());
  }

  void exits(int code, boolean outOfMemory) {
    describe(
        ObservedContainer.State.EXITED,
        Optional.of(new ObservedContainer.Exit(now, code, outOfMemory, "")));
  }

  List<ContainerAction> crashes() {
    exits(3, false);
    return settle();
  }

  List<ContainerAction> after(long seconds) {
    now = now.plusSeconds(seconds);
    return settle();
  }

  TaskStatus status() {
    return memory.getStatus();
  }

  boolean serves() {
    return container != null && TaskStateMachine.isServing(memory, container);
  }

  Problem problem(Cause cause) {
    return status().getProblemReportsList().stream()
        .map(ProblemReport::getProblem)
        .filter(problem -> problem.getCause() == cause)
        .findFirst()
        .orElseThrow();
  }

  private void describe(ObservedContainer.State state, Optional<ObservedContainer.Exit> exit) {
    int attempt = status().getAttempts();
    container =
        new ObservedContainer(
            "c" + attempt,
            attempt,
            state,
            now,
            exit,
            Duration.ofSeconds(90),
            "no answer\n",
            Map.of(),
            List.of(),
            Map.of(),
            Optional.empty());
  }
}
