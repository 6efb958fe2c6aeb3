package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;

import dev.muster.agent.images.ImageState;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.TaskMemory;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.Times;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Trouble;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One task, led by hand through the lifecycle on a clock that only the test moves. */
final class Story {

  static final Instant BEGINNING = Instant.parse("2030-01-01T00:00:00Z");
  static final ImageState PRESENT =
      ImageState.present(
          "web:1", PinnedImage.newBuilder().setImageId("sha256:1").build(), List.of());

  final Template.Builder template = Template.newBuilder().setMaxDrain(seconds(10));
  DesiredState desired = DESIRED_STATE_RUN;
  ImageState image = PRESENT;
  boolean drained = true;
  Instant now = BEGINNING;
  Instant engineStart = Instant.EPOCH;
  TaskMemory memory = Lifecycle.begin("task", now);
  Container container;

  Story() {
    template.getTaskBuilder().setStopGracePeriod(seconds(10));
  }

  static com.google.protobuf.Duration seconds(long count) {
    return Times.proto(Duration.ofSeconds(count));
  }

  Step decide() {
    Step step =
        Lifecycle.next(
            memory,
            new Facts(
                desired,
                template.build(),
                Optional.ofNullable(container),
                Optional.of(image),
                drained,
                now));
    memory = step.memory();
    return step;
  }

  /** Carries out actions until there are none, as an engine that never fails would. */
  List<Action> settle() {
    List<Action> done = new ArrayList<>();
    for (Step step = decide(); step.action().isPresent(); step = decide()) {
      Action action = step.action().get();
      done.add(action);
      switch (action) {
        case CREATE -> becomes(Container.State.CREATED);
        case START ->
            becomes(
                template.getTask().hasHealthCheck()
                    ? Container.State.CHECKING
                    : Container.State.HEALTHY);
        case SIGNAL -> memory = Outcomes.signalled(memory, now);
        case REMOVE -> container = null;
        case EXAMINE -> {
          var words =
              new LastWords(
                  List.of(LogLine.newBuilder().setText("last words").build()), engineStart);
          memory = Outcomes.examined(memory, template.build(), container, words, now);
        }
      }
    }
    return done;
  }

  Story running() {
    settle();
    becomes(Container.State.HEALTHY);
    settle();
    return this;
  }

  Step refused(Refusal.Kind kind, String message) {
    Action action = decide().action().orElseThrow();
    Step step = Outcomes.refused(memory, template.build(), action, new Refusal(kind, message), now);
    memory = step.memory();
    return step;
  }

  void becomes(Container.State state) {
    describe(state, Optional.empty());
  }

  void exits(int code, boolean outOfMemory) {
    describe(Container.State.EXITED, Optional.of(new Container.Exit(now, code, outOfMemory, "")));
  }

  List<Action> crashes() {
    exits(3, false);
    return settle();
  }

  List<Action> after(long seconds) {
    now = now.plusSeconds(seconds);
    return settle();
  }

  TaskStatus status() {
    return memory.getStatus();
  }

  boolean serves() {
    return container != null && Lifecycle.serves(memory, container);
  }

  Problem problem(Cause cause) {
    return status().getTroublesList().stream()
        .map(Trouble::getProblem)
        .filter(problem -> problem.getCause() == cause)
        .findFirst()
        .orElseThrow();
  }

  private void describe(Container.State state, Optional<Container.Exit> exit) {
    int attempt = status().getAttempts();
    container =
        new Container(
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
