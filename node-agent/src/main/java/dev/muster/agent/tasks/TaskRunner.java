package dev.muster.agent.tasks;

import dev.muster.agent.engine.ContainerPlan;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.images.ImageState;
import dev.muster.agent.images.TaskImage;
import dev.muster.agent.lifecycle.ActionResultHandler;
import dev.muster.agent.lifecycle.ContainerAction;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.TaskInputs;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.agent.lifecycle.TaskTransition;
import dev.muster.agent.lifecycle.UpdateOrdering;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.rules.TaskStates;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/**
 * Runs one task in a loop: inspect, decide, save the checkpoint, act. At most one engine call is under way, and each action is followed by an inspection, so no decision uses stale state.
 */
final class TaskRunner implements TaskLogSource {
  private final TaskRunnerContext node;
  private final ContainerActionRunner actions;
  private final TaskTrafficController traffic;
  private final String id;
  private final TaskStateTracker notes;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private ContainerPlan blueprint;
  private List<RegistryCredential> credentials = List.of();

  private Optional<ObservedContainer> container = Optional.empty();
  private String imageReference = "";
  private Instant retryTime = Instant.MIN;
  private boolean stale = true;
  private boolean busy;
  private boolean closed;
  private long timer = -1;

  TaskRunner(TaskRunnerContext node, ContainerPlan blueprint, TaskCheckpoint memory) {
    this.node = node;
    this.id = blueprint.task().getId();
    this.actions = new ContainerActionRunner(node);
    this.traffic = new TaskTrafficController(node.ingress(), node.router(), id);
    this.blueprint = blueprint;
    this.notes = new TaskStateTracker(node.journal(), memory);
  }

  TaskStateTracker notes() {
    return notes;
  }

  void assign(ContainerPlan assigned, List<RegistryCredential> given) {
    if (!stale && assigned.equals(blueprint) && given.equals(credentials)) return;
    stale |= UpdateOrdering.needsLook(blueprint.task(), assigned.task());
    blueprint = assigned;
    credentials = given;
    if (busy && UpdateOrdering.answersAtOnce(assigned.task(), notes.memory()))
      remember(notes.memory());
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
      remember(
          ActionResultHandler.engineDown(
              notes.memory(), desired(), outage.get().getMessage(), now));
    } else if (!busy) {
      node.vertx().cancelTimer(timer);
      if (now.isBefore(retryTime)) wakeAt(retryTime);
      else if (stale) look();
      else decide(now);
    }
  }

  /**
   * Stops the runner, and leaves the container as it is.
   */
  void close() {
    closed = true;
    node.vertx().cancelTimer(timer);
    node.images().forget(id);
    traffic.cut();
    listeners.forEach(Runnable::run);
  }

  @Override
  public Optional<ObservedContainer> startedContainer() {
    return container.filter(found -> found.state() != ObservedContainer.State.CREATED);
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
        refusal ->
            ActionResultHandler.unanswered(notes.memory(), refusal.message(), Instant.now()));
  }

  private void decide(Instant now) {
    TaskTransition step =
        TaskStateMachine.next(
            notes.memory(),
            new TaskInputs(
                desired(),
                blueprint.template(),
                container,
                image(),
                traffic.drained(blueprint, container),
                now));
    // Do not save before EXAMINE: until then, the status shows an exited container as running.
    if (!step.action().equals(Optional.of(ContainerAction.EXAMINE))) remember(step.memory());
    traffic.follow(notes.memory(), blueprint.template(), container);
    listeners.forEach(Runnable::run);
    step.wakeTime().ifPresent(this::wakeAt);
    step.action().ifPresent(this::act);
  }

  /**
   * Requests the image only if there is no container, so adopting one never starts a pull.
   */
  private Optional<ImageState> image() {
    if (!TaskStateMachine.mayCreate(notes.memory(), desired())) {
      node.images().forget(id);
      return Optional.empty();
    }
    if (container.isPresent()) return Optional.empty();
    node.images().want(id, TaskImage.of(blueprint.template(), credentials));
    ImageState image = node.images().state(id);
    imageReference = image.reference();
    return Optional.of(image);
  }

  private void act(ContainerAction action) {
    stale = true;
    await(
        node.journal()
            .settled()
            .compose(written -> closed ? Future.succeededFuture() : perform(action)),
        refusal -> {
          if (refusal.kind() == EngineError.Kind.IMAGE_GONE) node.images().vanished(id);
          return ActionResultHandler.refused(
              notes.memory(), blueprint.template(), action, refusal, Instant.now());
        });
  }

  private Future<?> perform(ContainerAction action) {
    return switch (action) {
      case CREATE ->
          actions.create(blueprint, imageReference, notes.memory().getStatus().getAttempts());
      case START -> actions.start(blueprint, container.orElseThrow());
      case REMOVE -> actions.remove(blueprint, container.orElseThrow());
      case SIGNAL ->
          actions
              .signal(blueprint, container.orElseThrow())
              .onSuccess(
                  sent -> remember(ActionResultHandler.signalled(notes.memory(), Instant.now())));
      case EXAMINE -> examine(container.orElseThrow());
    };
  }

  private Future<?> examine(ObservedContainer ended) {
    return actions
        .examine(ended)
        .map(
            words ->
                ActionResultHandler.examined(
                    notes.memory(), blueprint.template(), ended, words, Instant.now()))
        .onSuccess(this::remember);
  }

  private void await(Future<?> call, Function<EngineError, TaskTransition> onRefusal) {
    busy = true;
    call.onComplete(
        result -> {
          busy = false;
          if (closed) return;
          if (result.failed()) {
            EngineError refusal = EngineException.refusal(result.cause());
            TaskTransition step = onRefusal.apply(refusal);
            remember(step.memory());
            retryTime = step.wakeTime().orElse(Instant.MIN);
            stale = true;
            if (refusal.kind() == EngineError.Kind.NO_ANSWER) node.watch().survey();
          }
          wake();
        });
  }

  private void remember(TaskCheckpoint next) {
    if (!closed) notes.keep(UpdateOrdering.answering(blueprint.task(), next), Instant.now());
  }

  private void wakeAt(Instant time) {
    long millis = Math.max(1, Duration.between(Instant.now(), time).toMillis() + 1);
    timer = node.vertx().setTimer(millis, fired -> containerChanged());
  }

  private DesiredState desired() {
    return blueprint.task().getDesired();
  }
}
