package dev.muster.agent.tasks;

import dev.muster.agent.engine.Blueprint;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.images.ImageState;
import dev.muster.agent.images.WantedImage;
import dev.muster.agent.lifecycle.Action;
import dev.muster.agent.lifecycle.Container;
import dev.muster.agent.lifecycle.Facts;
import dev.muster.agent.lifecycle.Lifecycle;
import dev.muster.agent.lifecycle.Outcomes;
import dev.muster.agent.lifecycle.Refusal;
import dev.muster.agent.lifecycle.Step;
import dev.muster.agent.lifecycle.Succession;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.protocol.v1.TaskMemory;
import dev.muster.rules.TaskStates;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/**
 * Runs one task in a loop: look, decide, write down, act. It has one call to the engine under way
 * at most, and looks again after each action, so it never decides on a view from before its own.
 */
final class TaskRunner implements TaskOutput {
  private final Surroundings node;
  private final Actions actions;
  private final Traffic traffic;
  private final String id;
  private final TaskNotes notes;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private Blueprint blueprint;
  private List<RegistryCredential> credentials = List.of();

  private Optional<Container> container = Optional.empty();
  private String imageReference = "";
  private Instant retryTime = Instant.MIN;
  private boolean stale = true;
  private boolean busy;
  private boolean closed;
  private long timer = -1;

  TaskRunner(Surroundings node, Blueprint blueprint, TaskMemory memory) {
    this.node = node;
    this.id = blueprint.task().getId();
    this.actions = new Actions(node);
    this.traffic = new Traffic(node.ingress(), node.router(), id);
    this.blueprint = blueprint;
    this.notes = new TaskNotes(node.journal(), memory);
  }

  TaskNotes notes() {
    return notes;
  }

  void assign(Blueprint assigned, List<RegistryCredential> given) {
    if (!stale && assigned.equals(blueprint) && given.equals(credentials)) return;
    stale |= Succession.needsLook(blueprint.task(), assigned.task());
    blueprint = assigned;
    credentials = given;
    if (busy && Succession.answersAtOnce(assigned.task(), notes.memory())) remember(notes.memory());
    wake();
  }

  void containerChanged() {
    stale = true;
    wake();
  }

  void wake() {
    if (closed || !node.watch().hasLooked()) return;
    Instant now = Instant.now();
    Optional<Problem> outage = node.watch().problem();
    if (outage.isPresent()) {
      remember(Outcomes.engineDown(notes.memory(), desired(), outage.get().getMessage(), now));
    } else if (!busy) {
      node.vertx().cancelTimer(timer);
      if (now.isBefore(retryTime)) wakeAt(retryTime);
      else if (stale) look();
      else decide(now);
    }
  }

  /** Leaves the container as it is. */
  void close() {
    closed = true;
    node.vertx().cancelTimer(timer);
    node.images().forget(id);
    traffic.cut();
    listeners.forEach(Runnable::run);
  }

  @Override
  public Optional<Container> startedContainer() {
    return container.filter(found -> found.state() != Container.State.CREATED);
  }

  @Override
  public boolean over() {
    return closed || TaskStates.isFinal(notes.memory().getStatus().getState());
  }

  @Override
  public Runnable watch(Runnable listener) {
    listeners.add(listener);
    return () -> listeners.remove(listener);
  }

  private void look() {
    stale = false;
    await(
        actions.look(blueprint, notes.memory()).onSuccess(found -> container = found),
        refusal -> Outcomes.unanswered(notes.memory(), refusal.message(), Instant.now()));
  }

  private void decide(Instant now) {
    Step step =
        Lifecycle.next(
            notes.memory(),
            new Facts(
                desired(),
                blueprint.template(),
                container,
                image(),
                traffic.drained(blueprint, container),
                now));
    // Until it is examined, a container that has ended still stands in the status as running.
    if (!step.action().equals(Optional.of(Action.EXAMINE))) remember(step.memory());
    traffic.follow(notes.memory(), blueprint.template(), container);
    listeners.forEach(Runnable::run);
    step.wakeTime().ifPresent(this::wakeAt);
    step.action().ifPresent(this::act);
  }

  /** A task with a container asks for no image, so that adopting one never sets off a pull. */
  private Optional<ImageState> image() {
    if (!Lifecycle.mayCreate(notes.memory(), desired())) {
      node.images().forget(id);
      return Optional.empty();
    }
    if (container.isPresent()) return Optional.empty();
    node.images().want(id, WantedImage.of(blueprint.template(), credentials));
    ImageState image = node.images().state(id);
    imageReference = image.reference();
    return Optional.of(image);
  }

  private void act(Action action) {
    stale = true;
    await(
        node.journal()
            .settled()
            .compose(written -> closed ? Future.succeededFuture() : perform(action)),
        refusal -> {
          if (refusal.kind() == Refusal.Kind.IMAGE_GONE) node.images().vanished(id);
          return Outcomes.refused(
              notes.memory(), blueprint.template(), action, refusal, Instant.now());
        });
  }

  private Future<?> perform(Action action) {
    return switch (action) {
      case CREATE ->
          actions.create(blueprint, imageReference, notes.memory().getStatus().getAttempts());
      case START -> actions.start(blueprint, container.orElseThrow());
      case REMOVE -> actions.remove(blueprint, container.orElseThrow());
      case SIGNAL ->
          actions
              .signal(blueprint, container.orElseThrow())
              .onSuccess(sent -> remember(Outcomes.signalled(notes.memory(), Instant.now())));
      case EXAMINE -> examine(container.orElseThrow());
    };
  }

  private Future<?> examine(Container ended) {
    return actions
        .examine(ended)
        .map(
            words ->
                Outcomes.examined(
                    notes.memory(), blueprint.template(), ended, words, Instant.now()))
        .onSuccess(this::remember);
  }

  private void await(Future<?> call, Function<Refusal, Step> onRefusal) {
    busy = true;
    call.onComplete(
        result -> {
          busy = false;
          if (closed) return;
          if (result.failed()) {
            Refusal refusal = EngineException.refusal(result.cause());
            Step step = onRefusal.apply(refusal);
            remember(step.memory());
            retryTime = step.wakeTime().orElse(Instant.MIN);
            stale = true;
            if (refusal.kind() == Refusal.Kind.NO_ANSWER) node.watch().survey();
          }
          wake();
        });
  }

  private void remember(TaskMemory next) {
    if (!closed) notes.keep(Succession.answering(blueprint.task(), next), Instant.now());
  }

  private void wakeAt(Instant time) {
    long millis = Math.max(1, Duration.between(Instant.now(), time).toMillis() + 1);
    timer = node.vertx().setTimer(millis, fired -> containerChanged());
  }

  private DesiredState desired() {
    return blueprint.task().getDesired();
  }
}
