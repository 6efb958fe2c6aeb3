package dev.muster.agent.tasks;

import static dev.muster.agent.lifecycle.ContainerActionResultHandler.onActionFailed;
import static dev.muster.agent.lifecycle.ContainerActionResultHandler.onEngineDown;
import static dev.muster.agent.lifecycle.ContainerActionResultHandler.onExamined;
import static dev.muster.agent.lifecycle.ContainerActionResultHandler.onNoAnswer;
import static dev.muster.agent.lifecycle.ContainerActionResultHandler.onSignalSent;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_YES;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.images.ImagePullState;
import dev.muster.agent.images.PullLogins;
import dev.muster.agent.images.TaskImageWithCredential;
import dev.muster.agent.ingress.PortProbe;
import dev.muster.agent.lifecycle.ContainerAction;
import dev.muster.agent.lifecycle.ContainerHooks;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.StaleMessageRules;
import dev.muster.agent.lifecycle.StateMachineInputs;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.agent.lifecycle.TaskTransition;
import dev.muster.agent.network.plan.TrafficPlanner.LocalTask;
import dev.muster.agent.stats.RunningTask;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.Serving;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.TaskStatus;
import dev.muster.time.SteadyClock;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs one task in a loop: inspect, decide, save the checkpoint, act. At most one engine call is
 * under way, and each action is followed by an inspection, so no decision uses stale state.
 */
public final class TaskRunner {
  private static final Duration PORT_POLL_INTERVAL = Duration.ofMillis(20);

  private final TaskRunnerContext shared;
  private final ContainerActionRunner actions;
  private final HookRunner hooks;

  private final String id;

  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private ContainerCreateSpec plan;
  private TaskCheckpoint checkpoint;
  private long firstCheckedSequence = Long.MAX_VALUE;
  private PullLogins logins = PullLogins.NONE;

  private Optional<ObservedContainer> container = Optional.empty();

  /** The container that the journal named at the agent's start, until the engine describes it. */
  private String uninspectedContainerId;

  private String imageReference = "";
  private String attachedContainerId = "";
  private Instant retryTime = Instant.MIN;
  private boolean stale = true;
  private boolean busy;
  private boolean closed;
  private long timer = -1;

  TaskRunner(
      TaskRunnerContext shared, ContainerCreateSpec plan, @Nullable TaskCheckpoint restored) {
    this.shared = shared;
    this.id = plan.task().getId();
    this.actions = new ContainerActionRunner(shared);
    this.plan = plan;
    checkpoint =
        restored == null
            ? TaskStateMachine.initialCheckpoint(id, SteadyClock.now())
            : ContainerHooks.onAgentRestarted(restored, SteadyClock.now());
    hooks = new HookRunner(shared, this::onHookEnded, () -> listeners.forEach(Runnable::run));
    uninspectedContainerId = checkpoint.getStatus().getContainerId();
    // After a restart, the container's ports stay restricted until the engine has been asked.
    shared.dataPlane().setHoldsHostPorts(id, !checkpoint.getStatus().getContainerId().isEmpty());
  }

  TaskCheckpoint checkpoint() {
    return checkpoint;
  }

  /** A status from before the agent started is held back until it is checked against the engine. */
  boolean isReportable(TaskStatus status) {
    return status.getSequence() >= firstCheckedSequence;
  }

  void assign(ContainerCreateSpec assigned, PullLogins newLogins) {
    if (!stale && assigned.equals(plan) && newLogins.equals(logins)) return;
    stale |= StaleMessageRules.needsInspect(plan.task(), assigned.task());
    plan = assigned;
    logins = newLogins;
    if (busy && StaleMessageRules.shouldAnswerQueryNow(assigned.task(), checkpoint))
      save(checkpoint);
    wake();
  }

  void containerChanged() {
    stale = true;
    wake();
  }

  void wake() {
    if (closed || !shared.monitor().hasPolled()) return;
    Instant now = SteadyClock.now();
    Optional<Problem> outage = shared.monitor().problem();
    if (outage.isPresent()) {
      save(onEngineDown(checkpoint, desired(), outage.get().getMessage(), now));
    } else if (!busy) {
      shared.context().owner().cancelTimer(timer);
      if (now.isBefore(retryTime)) wakeAt(retryTime);
      else if (stale) inspect();
      else decide(now);
    }
  }

  /** Stops the runner, and leaves the container as it is. */
  void close() {
    closed = true;
    hooks.close();
    shared.context().owner().cancelTimer(timer);
    shared.images().release(id);
    cutTraffic();
    listeners.forEach(Runnable::run);
  }

  /** The task's container, once it has been started. Log and exec requests use it. */
  public Optional<ObservedContainer> startedContainer() {
    return container.filter(found -> found.state() != ObservedContainer.State.CREATED);
  }

  Optional<RunningTask> running() {
    String serviceId = plan.template().getServiceId();
    return container
        .filter(ObservedContainer::isRunning)
        .map(found -> new RunningTask(id, serviceId, found.id(), found.startTime()));
  }

  /** A container from before the agent's start, which may still run. */
  Optional<RunningTask> uninspected() {
    if (uninspectedContainerId.isEmpty() || isFinished()) return Optional.empty();
    String serviceId = plan.template().getServiceId();
    return Optional.of(new RunningTask(id, serviceId, uninspectedContainerId, Instant.EPOCH));
  }

  /** The id of the task's container, while that waits for a client to attach before it starts. */
  public Optional<String> containerAwaitingClient() {
    return container
        .filter(found -> plan.template().getAttached())
        .filter(found -> found.state() == ObservedContainer.State.CREATED)
        .map(ObservedContainer::id)
        .filter(containerId -> !containerId.equals(attachedContainerId));
  }

  /** Lets the container start, now that none of its output can be lost. */
  public void onAttached(String containerId) {
    attachedContainerId = containerId;
    wake();
  }

  public TaskStatus status() {
    return checkpoint.getStatus();
  }

  public boolean isToldToStop() {
    return desired() == DesiredState.DESIRED_STATE_STOP
        || desired() == DesiredState.DESIRED_STATE_KILL;
  }

  /** Whether the task will get no further container. */
  public boolean isFinished() {
    return closed || TaskStates.isFinal(checkpoint.getStatus().getState());
  }

  /** Calls the listener after each change. Run the result to unsubscribe. */
  public Runnable watch(Runnable listener) {
    listeners.add(listener);
    return () -> listeners.remove(listener);
  }

  private void inspect() {
    stale = false;
    await(
        actions.inspect(plan, checkpoint).onSuccess(this::onInspected),
        error -> onNoAnswer(checkpoint, error.message(), SteadyClock.now()));
  }

  private void onHookEnded(UnaryOperator<TaskCheckpoint> result) {
    save(result.apply(checkpoint));
    // The command may have ended only because its container has.
    containerChanged();
  }

  private void onInspected(Optional<ObservedContainer> found) {
    container =
        found.map(seen -> seen.withSteadyStart(container, SteadyClock.SYSTEM::fromHostTime));
    uninspectedContainerId = "";
  }

  private void decide(Instant now) {
    if (checkpoint.hasHook()) {
      checkpoint =
          ContainerHooks.enforceTimeLimit(checkpoint, plan.template(), hooks.lastLines(), now);
      // The decision stamps or clears a new failure, which belongs in the log once.
      if (checkpoint.getHook().hasFailure()
          && !checkpoint.getHook().getFailure().hasLastTime()
          && container.filter(ObservedContainer::isRunning).isPresent())
        hooks.logFailure(checkpoint);
    }
    var inputs =
        new StateMachineInputs(desired(), plan.template(), container, image(), isDrained(), now);
    TaskTransition transition = TaskStateMachine.next(checkpoint, inputs);
    // Do not save before EXAMINE: until then, the status shows an exited container as running.
    if (!transition.action().equals(Optional.of(ContainerAction.EXAMINE)))
      save(transition.checkpoint());
    hooks.follow(checkpoint);
    container
        .filter(found -> found.isRunning() && !plan.template().getRun())
        .ifPresentOrElse(this::route, this::cutTraffic);
    // The start itself decides for a container that is only created.
    if (container.isEmpty() || startedContainer().isPresent())
      shared
          .dataPlane()
          .setHoldsHostPorts(id, container.filter(ObservedContainer::isRunning).isPresent());
    listeners.forEach(Runnable::run);
    transition.wakeTime().ifPresent(this::wakeAt);
    if (transition.action().equals(Optional.of(ContainerAction.START)) && awaitsHostPorts())
      timer = shared.context().owner().setTimer(PORT_POLL_INTERVAL.toMillis(), fired -> wake());
    else
      transition
          .action()
          .filter(action -> action != ContainerAction.START || containerAwaitingClient().isEmpty())
          .ifPresent(this::act);
  }

  /** A start that fails would cost a new container and a delay, while the port refuses clients. */
  private boolean awaitsHostPorts() {
    return plan.task().getAwaitsHostPorts()
        && plan.template().getHostPortsList().stream()
            .anyMatch(port -> port.getPublished() != 0 && PortProbe.isInUse(port));
  }

  /** Requests the image only if there is no container, so adopting one never starts a pull. */
  private Optional<ImagePullState> image() {
    if (!TaskStateMachine.mayCreate(checkpoint, desired())) {
      shared.images().release(id);
      return Optional.empty();
    }
    if (container.isPresent()) return Optional.empty();
    shared.images().require(id, TaskImageWithCredential.of(plan.template(), logins));
    ImagePullState image = shared.images().state(id);
    imageReference = image.reference();
    return Optional.of(image);
  }

  private void act(ContainerAction action) {
    stale = true;
    Future<Void> saved = shared.journal().whenWritten();
    await(
        saved.compose(done -> closed ? Future.succeededFuture() : perform(action)),
        error -> {
          if (error.kind() == EngineError.Kind.IMAGE_GONE) shared.images().onImageGone(id);
          return onActionFailed(checkpoint, plan.template(), action, error, SteadyClock.now());
        });
  }

  private Future<?> perform(ContainerAction action) {
    return switch (action) {
      case CREATE -> actions.create(plan, imageReference, checkpoint.getStatus().getAttempts());
      case START -> actions.start(plan, container.orElseThrow());
      case REMOVE -> remove(container.orElseThrow());
      case SIGNAL ->
          actions
              .signal(plan, container.orElseThrow())
              .onSuccess(sent -> save(onSignalSent(checkpoint, SteadyClock.now())));
      case PREPARE_HOOK ->
          actions
              .prepareHook(plan, container.orElseThrow(), checkpoint)
              .onSuccess(
                  execId -> save(ContainerHooks.onPrepared(checkpoint, execId, SteadyClock.now())));
      case EXAMINE -> examine(container.orElseThrow());
    };
  }

  /** A run that is stopped has failed, so its last output is kept, unless a client has had it. */
  private Future<?> remove(ObservedContainer leaving) {
    if (!isToldToStop() || !plan.template().getRun() || plan.template().getAttached())
      return actions.remove(plan, leaving);
    return actions
        .lastLines(leaving)
        .compose(
            lines -> {
              TaskCheckpoint.Builder next = checkpoint.toBuilder();
              next.getStatusBuilder()
                  .clearLastLogs()
                  .addAllLastLogs(lines.stream().map(LogLine::getText).toList());
              if (!lines.isEmpty()) save(next.build());
              return actions.remove(plan, leaving);
            });
  }

  private Future<?> examine(ObservedContainer ended) {
    return actions
        .examine(ended)
        .map(details -> onExamined(checkpoint, plan.template(), ended, details, SteadyClock.now()))
        .onSuccess(this::save);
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
            save(transition.checkpoint());
            retryTime = transition.wakeTime().orElse(Instant.MIN);
            stale = true;
            if (error.kind() == EngineError.Kind.NO_ANSWER) shared.monitor().poll();
          }
          wake();
        });
  }

  /** Stores a checkpoint, which must agree with the engine's latest answer. */
  private void save(TaskCheckpoint decided) {
    TaskCheckpoint next = StaleMessageRules.withQueryTime(plan.task(), decided);
    if (closed || (next.equals(checkpoint) && isReportable(next.getStatus()))) return;
    checkpoint = StaleMessageRules.withNextSequence(checkpoint, next, SteadyClock.now());
    firstCheckedSequence = Math.min(firstCheckedSequence, checkpoint.getStatus().getSequence());
    shared.journal().scheduleWrite();
  }

  /** Tells the data plane whether the running container may get traffic, and at which address. */
  private void route(ObservedContainer running) {
    // Prefer Muster's own bridges, since the host cannot reach every kind of external network.
    Stream<String> managed =
        plan.template().getTask().getNetworksList().stream()
            .filter(network -> !network.getExternal())
            .map(network -> running.addresses().getOrDefault(network.getNetwork(), ""));
    String address =
        Stream.concat(managed, running.addresses().values().stream())
            .filter(found -> !found.isEmpty())
            .findFirst()
            .orElse("");
    Serving serving = TaskStateMachine.isServing(checkpoint, running) ? SERVING_YES : SERVING_NO;
    boolean checking =
        running.state() == ObservedContainer.State.CHECKING && !checkpoint.hasLeaveTime();
    shared.dataPlane().setLocalTask(id, new LocalTask(serving, address, checking));
  }

  private void cutTraffic() {
    shared.dataPlane().setLocalTask(id, new LocalTask(SERVING_NO, ""));
    shared.ingress().disconnect(id);
  }

  /**
   * Whether no node routes new connections to the task, and none is left to wait for. Other
   * services' connection pools never close, so they count only if another task could serve them.
   */
  private boolean isDrained() {
    if (plan.task().getRouted() || shared.ingress().openConnections(id) > 0) return false;
    if (plan.task().getAddressesCount() == 0 || container.isEmpty()) return true;
    Optional<Set<Integer>> inUse = container.get().sockets().map(ObservedContainer.Sockets::inUse);
    if (inUse.isPresent() && inUse.get().isEmpty()) return true;
    // If the sockets cannot be read, any published port may be in use.
    return plan.template().getRoutesList().stream()
            .noneMatch(port -> inUse.isEmpty() || inUse.get().contains(port.getTarget()))
        && !shared.dataPlane().othersServe(plan.template().getService(), id);
  }

  private void wakeAt(Instant time) {
    long millis = Math.max(1, Duration.between(SteadyClock.now(), time).toMillis() + 1);
    timer = shared.context().owner().setTimer(millis, fired -> containerChanged());
  }

  private DesiredState desired() {
    return plan.task().getDesired();
  }
}
