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
 * Runs one task in a loop: inspect, decide, save the checkpoint, act. At most one engine call is
 * under way, and each action is followed by an inspection, so no decision uses stale state.
 */
final class TaskRunner implements TaskLogSource {
  private final TaskRunnerContext shared;
  private final ContainerActionRunner actions;
  private final TaskTrafficController traffic;
  private final String id;
  private final TaskStateTracker tracker;
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private ContainerPlan plan;
  private List<RegistryCredential> credentials = List.of();

  private Optional<ObservedContainer> container = Optional.empty();
  private String imageReference = "";
  private Instant retryTime = Instant.MIN;
  private boolean stale = true;
  private boolean busy;
  private boolean closed;
  private long timer = -1;

  TaskRunner(TaskRunnerContext shared, ContainerPlan plan, TaskCheckpoint checkpoint) {
    this.shared = shared;
    this.id = plan.task().getId();
    this.actions = new ContainerActionRunner(shared);
    this.traffic = new TaskTrafficController(shared.ingress(), shared.dataPlane(), id);
    this.plan = plan;
    this.tracker = new TaskStateTracker(shared.journal(), checkpoint);
  }

  TaskStateTracker tracker() {
    return tracker;
  }

  void assign(ContainerPlan assigned, List<RegistryCredential> newCredentials) {
    if (!stale && assigned.equals(plan) && newCredentials.equals(credentials)) return;
    stale |= UpdateOrdering.needsInspect(plan.task(), assigned.task());
    plan = assigned;
    credentials = newCredentials;
    if (busy && UpdateOrdering.shouldAnswerQueryNow(assigned.task(), tracker.checkpoint()))
      saveCheckpoint(tracker.checkpoint());
    wake();
  }

  void containerChanged() {
    stale = true;
    wake();
  }

  void wake() {
    if (closed || !shared.monitor().hasPolled()) return;
    Instant now = Instant.now();
    Optional<Problem> outage = shared.monitor().problem();
    if (outage.isPresent()) {
      saveCheckpoint(
          ActionResultHandler.onEngineDown(
              tracker.checkpoint(), desired(), outage.get().getMessage(), now));
    } else if (!busy) {
      shared.vertx().cancelTimer(timer);
      if (now.isBefore(retryTime)) wakeAt(retryTime);
      else if (stale) inspect();
      else decide(now);
    }
  }

  /** Stops the runner, and leaves the container as it is. */
  void close() {
    closed = true;
    shared.vertx().cancelTimer(timer);
    shared.images().release(id);
    traffic.cutTraffic();
    listeners.forEach(Runnable::run);
  }

  @Override
  public Optional<ObservedContainer> startedContainer() {
    return container.filter(found -> found.state() != ObservedContainer.State.CREATED);
  }

  @Override
  public boolean isFinished() {
    return closed || TaskStates.isFinal(tracker.checkpoint().getStatus().getState());
  }

  @Override
  public Runnable watch(Runnable listener) {
    listeners.add(listener);
    return () -> listeners.remove(listener);
  }

  private void inspect() {
    stale = false;
    await(
        actions.inspect(plan, tracker.checkpoint()).onSuccess(found -> container = found),
        error ->
            ActionResultHandler.onNoAnswer(tracker.checkpoint(), error.message(), Instant.now()));
  }

  private void decide(Instant now) {
    TaskTransition transition =
        TaskStateMachine.next(
            tracker.checkpoint(),
            new TaskInputs(
                desired(),
                plan.template(),
                container,
                image(),
                traffic.isDrained(plan, container),
                now));
    // Do not save before EXAMINE: until then, the status shows an exited container as running.
    if (!transition.action().equals(Optional.of(ContainerAction.EXAMINE)))
      saveCheckpoint(transition.checkpoint());
    traffic.updateRoutes(tracker.checkpoint(), plan.template(), container);
    listeners.forEach(Runnable::run);
    transition.wakeTime().ifPresent(this::wakeAt);
    transition.action().ifPresent(this::act);
  }

  /** Requests the image only if there is no container, so adopting one never starts a pull. */
  private Optional<ImageState> image() {
    if (!TaskStateMachine.mayCreate(tracker.checkpoint(), desired())) {
      shared.images().release(id);
      return Optional.empty();
    }
    if (container.isPresent()) return Optional.empty();
    shared.images().require(id, TaskImage.of(plan.template(), credentials));
    ImageState image = shared.images().state(id);
    imageReference = image.reference();
    return Optional.of(image);
  }

  private void act(ContainerAction action) {
    stale = true;
    await(
        shared
            .journal()
            .whenWritten()
            .compose(written -> closed ? Future.succeededFuture() : perform(action)),
        error -> {
          if (error.kind() == EngineError.Kind.IMAGE_GONE) shared.images().onImageGone(id);
          return ActionResultHandler.onActionFailed(
              tracker.checkpoint(), plan.template(), action, error, Instant.now());
        });
  }

  private Future<?> perform(ContainerAction action) {
    return switch (action) {
      case CREATE ->
          actions.create(plan, imageReference, tracker.checkpoint().getStatus().getAttempts());
      case START -> actions.start(plan, container.orElseThrow());
      case REMOVE -> actions.remove(plan, container.orElseThrow());
      case SIGNAL ->
          actions
              .signal(plan, container.orElseThrow())
              .onSuccess(
                  sent ->
                      saveCheckpoint(
                          ActionResultHandler.onSignalSent(tracker.checkpoint(), Instant.now())));
      case EXAMINE -> examine(container.orElseThrow());
    };
  }

  private Future<?> examine(ObservedContainer ended) {
    return actions
        .examine(ended)
        .map(
            details ->
                ActionResultHandler.onExamined(
                    tracker.checkpoint(), plan.template(), ended, details, Instant.now()))
        .onSuccess(this::saveCheckpoint);
  }

  private void await(Future<?> call, Function<EngineError, TaskTransition> onError) {
    busy = true;
    call.onComplete(
        result -> {
          busy = false;
          if (closed) return;
          if (result.failed()) {
            EngineError error = EngineException.toEngineError(result.cause());
            TaskTransition transition = onError.apply(error);
            saveCheckpoint(transition.checkpoint());
            retryTime = transition.wakeTime().orElse(Instant.MIN);
            stale = true;
            if (error.kind() == EngineError.Kind.NO_ANSWER) shared.monitor().poll();
          }
          wake();
        });
  }

  private void saveCheckpoint(TaskCheckpoint next) {
    if (!closed) tracker.update(UpdateOrdering.withQueryTime(plan.task(), next), Instant.now());
  }

  private void wakeAt(Instant time) {
    long millis = Math.max(1, Duration.between(Instant.now(), time).toMillis() + 1);
    timer = shared.vertx().setTimer(millis, fired -> containerChanged());
  }

  private DesiredState desired() {
    return plan.task().getDesired();
  }
}
