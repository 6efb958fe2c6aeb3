package dev.muster.simulation;

import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A simulated Docker engine. While it hangs, calls get no answer but may still take effect later.
 */
final class SimEngine {
  private static final long CALL_PATIENCE = 5_000;
  private static final EngineError NO_ANSWER =
      new EngineError(EngineError.Kind.NO_ANSWER, "no answer");

  /** By task id, since a container's name follows from it. */
  final Map<String, SimContainer> boxes = new LinkedHashMap<>();

  final Set<String> volumes = new TreeSet<>();
  final SimVolumes data = new SimVolumes(this);
  final Set<String> images = new HashSet<>();

  /** How many containers it has started, by task id. */
  final Map<String, Integer> starts = new HashMap<>();

  final Outage down = new Outage();
  final Outage hung = new Outage();
  Instant startTime = Instant.EPOCH;

  /** Its stream of events has a gap, after which an agent looks at everything. */
  boolean missedEvents;

  private final Simulation sim;
  private final SimHost host;
  private final List<Runnable> stuckCalls = new ArrayList<>();
  private int made;

  SimEngine(Simulation sim, SimHost host) {
    this.sim = sim;
    this.host = host;
  }

  boolean answers() {
    return !down.on() && !hung.on();
  }

  /** The effect says why the engine refuses it, if it does. */
  void call(
      SimProcess caller,
      Supplier<Optional<EngineError>> effect,
      Consumer<Optional<EngineError>> then) {
    caller.after(
        sim.dice.delay(),
        () -> {
          if (answers()) {
            Optional<EngineError> refusal = effect.get();
            caller.after(sim.dice.between(1, 20), () -> then.accept(refusal));
            return;
          }
          if (!down.on() && sim.dice.oneIn(2))
            stuckCalls.add(() -> effect.get().ifPresent(unheard -> {}));
          caller.after(down.on() ? 1 : CALL_PATIENCE, () -> then.accept(Optional.of(NO_ANSWER)));
        });
  }

  /** Takes its containers with it. */
  void stop() {
    down.begin();
    stuckCalls.clear();
    boxes.values().forEach(box -> exit(box, 255));
  }

  void start() {
    down.end();
    startTime = sim.time.now();
  }

  void thaw() {
    hung.end();
    if (!answers()) return;
    for (Runnable call : stuckCalls) {
      sim.trace.note(host.id, "carries out a call that was given up");
      call.run();
    }
    stuckCalls.clear();
  }

  void create(TaskAssignment task, Template template, int attempt) {
    if (boxes.containsKey(task.getId())) return;
    var box = new SimContainer(host.id + "-" + ++made, task, template, attempt);
    boxes.put(task.getId(), box);
    template.getTask().getMountsList().forEach(mount -> volumes.add(mount.getSource()));
    changed("creates", box);
  }

  Optional<EngineError> start(String taskId, String containerId) {
    Optional<SimContainer> found = find(taskId, containerId);
    if (found.isEmpty() || found.get().behaviour == SimContainer.Behaviour.REFUSED)
      return Optional.of(new EngineError(EngineError.Kind.REFUSED, "no such file or directory"));
    SimContainer box = found.get();
    if (box.state != ObservedContainer.State.CREATED) return Optional.empty();
    sim.enginePromises.starting(host, box);
    data.write(box);
    box.startTime = sim.time.now();
    starts.merge(taskId, 1, Integer::sum);
    boolean checked =
        box.behaviour == SimContainer.Behaviour.HANG || box.template.getTask().hasHealthCheck();
    box.state = checked ? ObservedContainer.State.CHECKING : ObservedContainer.State.HEALTHY;
    changed("starts", box);
    if (checked && box.behaviour != SimContainer.Behaviour.HANG)
      later(
          2_000,
          () -> turn(box, ObservedContainer.State.CHECKING, ObservedContainer.State.HEALTHY));
    switch (box.behaviour) {
      case CRASH -> later(1_000, () -> exit(box, 3));
      case JOB -> later(3_000, () -> exit(box, 0));
      case SICK -> later(20_000, () -> turn(box, box.state, ObservedContainer.State.UNHEALTHY));
      case SOUND, MISSING, REFUSED, HANG, DEAF -> {}
    }
    return Optional.empty();
  }

  void signal(String taskId, String containerId) {
    find(taskId, containerId)
        .ifPresent(
            box -> {
              sim.enginePromises.ending(host, box);
              changed("signals", box);
              if (box.behaviour != SimContainer.Behaviour.DEAF) later(1_000, () -> exit(box, 0));
            });
  }

  void remove(String taskId, String containerId) {
    find(taskId, containerId)
        .ifPresent(
            box -> {
              sim.enginePromises.ending(host, box);
              destroy(box);
            });
  }

  /** As when someone else removes it. */
  void destroy(SimContainer box) {
    box.state = ObservedContainer.State.EXITED;
    boxes.remove(box.task.getId());
    changed("removes", box);
  }

  void exit(SimContainer box, int code) {
    if (!box.runs()) return;
    box.exit = Optional.of(new ObservedContainer.Exit(sim.time.now(), code, false, ""));
    turn(box, box.state, ObservedContainer.State.EXITED);
  }

  private void turn(SimContainer box, ObservedContainer.State from, ObservedContainer.State to) {
    if (!box.runs() || box.state != from) return;
    box.state = to;
    changed("sees a change in", box);
  }

  private Optional<SimContainer> find(String taskId, String containerId) {
    return Optional.ofNullable(boxes.get(taskId)).filter(box -> box.id.equals(containerId));
  }

  private void later(int atMost, Runnable change) {
    sim.time.after(sim.dice.between(1, atMost), change);
  }

  private void changed(String what, SimContainer box) {
    sim.trace.note(host.id, what, box, box.state);
    if (answers()) host.agent.containerChanged(box.task.getId());
    else missedEvents = true;
  }
}
