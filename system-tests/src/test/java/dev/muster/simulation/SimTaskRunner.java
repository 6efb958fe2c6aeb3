package dev.muster.simulation;

import dev.muster.agent.images.ImagePullState;
import dev.muster.agent.lifecycle.ContainerAction;
import dev.muster.agent.lifecycle.ContainerActionResultHandler;
import dev.muster.agent.lifecycle.ContainerHooks;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ExitDetails;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.agent.lifecycle.StaleMessageRules;
import dev.muster.agent.lifecycle.StateMachineInputs;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.agent.lifecycle.TaskTransition;
import dev.muster.api.v1.Hook;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs the real state machine for one task, in a model of the agent's loop: inspect, decide,
 * checkpoint, act.
 */
final class SimTaskRunner {
  TaskCheckpoint memory;
  private final Simulation sim;
  private final SimAgent agent;
  private final SimEngine engine;
  private final String id;
  private TaskAssignment task;
  private Template template;
  private Optional<ObservedContainer> container = Optional.empty();
  private Instant retryTime = Instant.MIN;
  private long firstChecked = Long.MAX_VALUE;
  private long alarm;
  private String followedHook = "";
  private boolean stale = true;
  private boolean busy;
  private boolean closed;

  SimTaskRunner(Simulation sim, SimAgent agent, TaskCheckpoint memory) {
    this.sim = sim;
    this.agent = agent;
    this.memory = memory;
    engine = agent.host.engine;
    id = memory.getStatus().getTaskId();
  }

  /** A status from before the agent's start is held back until the engine has borne it out. */
  boolean reportable(TaskStatus status) {
    return status.getSequence() >= firstChecked;
  }

  void assign(TaskAssignment task, Template template) {
    if (task.equals(this.task) && template.equals(this.template)) return;
    stale |= this.task == null || StaleMessageRules.needsInspect(this.task, task);
    this.task = task;
    this.template = template;
    if (busy && StaleMessageRules.shouldAnswerQueryNow(task, memory)) remember(memory);
    wake();
  }

  void containerChanged() {
    stale = true;
    wake();
  }

  void close() {
    closed = true;
  }

  void wake() {
    if (closed || !agent.hasLooked()) return;
    Instant now = sim.time.now();
    if (agent.engineIsDown()) {
      remember(
          ContainerActionResultHandler.onEngineDown(memory, task.getDesired(), "no answer", now));
    } else if (!busy) {
      alarm++;
      if (now.isBefore(retryTime)) wakeAt(retryTime);
      else if (stale) look();
      else decide(now);
    }
  }

  private void look() {
    stale = false;
    String known = memory.getStatus().getContainerId();
    var seen = new AtomicReference<Optional<ObservedContainer>>();
    call(
        effect(
            () ->
                seen.set(
                    Optional.ofNullable(engine.boxes.get(id))
                        .filter(box -> known.isEmpty() || box.id.equals(known))
                        .map(SimContainer::inspect))),
        () -> container = seen.get(),
        refusal ->
            ContainerActionResultHandler.onNoAnswer(memory, refusal.message(), sim.time.now()));
  }

  private void decide(Instant now) {
    memory = ContainerHooks.enforceTimeLimit(memory, template, List.of(), now);
    Optional<ImagePullState> image =
        container.isEmpty() && TaskStateMachine.mayCreate(memory, task.getDesired())
            ? Optional.of(agent.pulls.want(template.getTask().getImage()))
            : Optional.empty();
    TaskTransition step =
        TaskStateMachine.next(
            memory,
            new StateMachineInputs(
                task.getDesired(), template, container, image, !task.getRouted(), now));
    if (!step.action().equals(Optional.of(ContainerAction.EXAMINE))) remember(step.checkpoint());
    followHook();
    step.wakeTime().ifPresent(this::wakeAt);
    step.action().ifPresent(this::act);
  }

  /** A hook's command is its exit code, or "hang". */
  private void followHook() {
    String execId = memory.getHook().getExecId();
    if (execId.isEmpty() || execId.equals(followedHook)) return;
    followedHook = execId;
    List<Hook> steps = ContainerHooks.kind(memory).steps(template.getTask());
    int index = memory.getHook().getIndex();
    String command = index < steps.size() ? steps.get(index).getCommand(0) : "hang";
    if (command.equals("hang")) return;
    agent.life.after(
        sim.dice.between(1, 2_000),
        () -> {
          if (closed || !memory.getHook().getExecId().equals(execId)) return;
          remember(ContainerHooks.onExit(memory, Integer.parseInt(command), List.of()));
          containerChanged();
        });
  }

  private void act(ContainerAction action) {
    stale = true;
    busy = true;
    agent.afterWrite(
        () -> {
          if (closed) return;
          call(
              effect(action),
              () -> learn(action),
              refusal ->
                  ContainerActionResultHandler.onActionFailed(
                      memory, template, action, refusal, sim.time.now()));
        });
  }

  private Supplier<Optional<EngineError>> effect(ContainerAction action) {
    String target = container.map(ObservedContainer::id).orElse("");
    TaskAssignment assigned = task;
    int attempt = memory.getStatus().getAttempts();
    return switch (action) {
      case CREATE -> effect(() -> engine.create(assigned, template, attempt));
      case START -> () -> engine.start(id, target);
      case SIGNAL -> effect(() -> engine.signal(id, target));
      case REMOVE -> effect(() -> engine.remove(id, target));
      case EXAMINE, PREPARE_HOOK -> Optional::empty;
    };
  }

  private static Supplier<Optional<EngineError>> effect(Runnable neverRefused) {
    return () -> {
      neverRefused.run();
      return Optional.empty();
    };
  }

  private void learn(ContainerAction action) {
    Instant now = sim.time.now();
    if (action == ContainerAction.SIGNAL)
      remember(ContainerActionResultHandler.onSignalSent(memory, now));
    if (action == ContainerAction.PREPARE_HOOK)
      remember(
          ContainerHooks.onPrepared(
              memory, memory.getStatus().getContainerId() + ContainerHooks.stepName(memory), now));
    if (action != ContainerAction.EXAMINE) return;
    var words = new ExitDetails(List.of(), engine.startTime);
    remember(
        ContainerActionResultHandler.onExamined(
            memory, template, container.orElseThrow(), words, now));
  }

  private void call(
      Supplier<Optional<EngineError>> effect,
      Runnable done,
      Function<EngineError, TaskTransition> refused) {
    busy = true;
    engine.call(
        agent.life,
        effect,
        refusal -> {
          busy = false;
          if (closed) return;
          if (refusal.isEmpty()) {
            done.run();
          } else {
            TaskTransition step = refused.apply(refusal.get());
            remember(step.checkpoint());
            retryTime = step.wakeTime().orElse(Instant.MIN);
            stale = true;
          }
          wake();
        });
  }

  private void remember(TaskCheckpoint learnt) {
    TaskCheckpoint next = StaleMessageRules.withQueryTime(task, learnt);
    if (next.equals(memory) && reportable(next.getStatus())) return;
    sim.enginePromises.remembering(agent.host, next.getStatus());
    memory = StaleMessageRules.withNextSequence(memory, next, sim.time.now());
    firstChecked = Math.min(firstChecked, memory.getStatus().getSequence());
    agent.journalChanged();
  }

  private void wakeAt(Instant time) {
    long set = alarm;
    agent.life.after(
        sim.time.until(time),
        () -> {
          if (alarm == set) containerChanged();
        });
  }
}
