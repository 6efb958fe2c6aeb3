package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_PREPARING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_STARTING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_UNSPECIFIED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverStage;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.SwarmEngine;
import dev.muster.api.v1.Task;
import dev.muster.cli.swarm.plan.MoveStep.Action;
import dev.muster.cli.swarm.plan.ServiceMove.Method;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Parking;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceTask;
import dev.muster.rules.TaskStates;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Decides a group's next step from what the two clusters show, and from nothing else. So an import
 * that was killed at any point resumes by asking again.
 *
 * <p>A service that stops first starts in Muster only once it is seen stopped in Swarm, and is
 * unparked in Swarm only once Muster no longer lists it, which Muster does until it has seen every
 * task stop.
 */
public final class MoveStateMachine {
  private final MoveGroup group;
  private final SwarmInventory swarm;
  private final MusterInventory muster;

  public MoveStateMachine(MoveGroup group, SwarmInventory swarm, MusterInventory muster) {
    this.group = group;
    this.swarm = swarm;
    this.muster = muster;
  }

  /**
   * The next step towards Muster.
   *
   * @param stalled the group has waited for a while, so its unhealthy services may need one that is
   *     still held back
   */
  public MoveStep forward(boolean stalled) {
    return reasonToGoBack()
        .map(reason -> MoveStep.because(Action.GO_BACK, reason))
        .or(() -> step(Action.CREATE, move -> copy(move).isEmpty()))
        .or(() -> step(Action.PREPARE, move -> isAt(move, HANDOVER_STAGE_UNSPECIFIED)))
        .or(() -> await(move -> isAt(move, HANDOVER_STAGE_PREPARING), this::unprepared))
        .or(() -> start(move -> !move.startsLast()))
        .or(() -> startWatchers(stalled))
        .or(() -> takePorts(stalled))
        .or(() -> await(move -> isActive(move) && !move.source().parked(), this::portsNotCarried))
        .or(() -> step(Action.PARK, move -> isActive(move) && !move.source().parked()))
        .or(() -> await(MoveStateMachine::isActive, this::runningInSwarm))
        .or(() -> await(ServiceMove::onlyRunsWhenDue, this::runningInSwarm))
        .or(() -> await(move -> true, move -> unhealthy(move).or(() -> portsNotBound(move))))
        .orElseGet(() -> new MoveStep(Action.COMMIT, group.services(), "", true));
  }

  /** The next step back to Swarm. Each service returns as soon as it can, without the others. */
  public MoveStep back() {
    return step(Action.CANCEL, move -> copy(move).filter(copy -> !copy.getRemoving()).isPresent())
        .or(() -> step(Action.UNPARK, move -> move.source().parked() && keptParked(move).isEmpty()))
        .or(() -> step(Action.RESTORE, move -> isReturning(move) && notBack(move).isEmpty()))
        .or(() -> await(move -> move.source().parked() || copy(move).isPresent(), this::keptParked))
        .or(() -> await(MoveStateMachine::isReturning, this::notBack))
        .orElseGet(() -> MoveStep.of(Action.END, List.of()));
  }

  private Optional<String> reasonToGoBack() {
    boolean anyParked = any(move -> move.source().parked());
    if (any(move -> isReturning(move) || copy(move).filter(Service::getRemoving).isPresent())
        || (anyParked && any(move -> copy(move).isEmpty())))
      return Optional.of(
          "an earlier import had begun to send it back, or it was removed from Muster");
    for (ServiceMove move : group.services()) {
      if (copy(move).isEmpty()) continue;
      if (!handover(move).getSource().equals(move.fingerprint()))
        return Optional.of(move.name() + " has changed or moved in Swarm since its import began");
      if (move.method() == Method.STOP_FIRST && hasStarted(move) && !move.source().parked())
        return Optional.of(move.name() + " was started again in Swarm");
      for (Task task : muster.tasksOf(move.name())) {
        if (task.getState() == TASK_STATE_FAILED || task.getProblem().getGivenUp())
          return Optional.of(describe(task));
      }
    }
    return anyParked || any(this::hasStarted)
        ? Optional.empty()
        : group.obstacles().stream().findFirst();
  }

  private Optional<MoveStep> start(Predicate<ServiceMove> wave) {
    Predicate<ServiceMove> due = wave.and(move -> isAt(move, HANDOVER_STAGE_PREPARING));
    Predicate<ServiceMove> stopsFirst = due.and(move -> move.method() == Method.STOP_FIRST);
    return step(Action.PARK, stopsFirst.and(move -> !move.source().parked()))
        .or(() -> await(stopsFirst, this::runningInSwarm))
        .or(() -> step(Action.START, due));
  }

  private Optional<MoveStep> startWatchers(boolean stalled) {
    Predicate<ServiceMove> held = move -> isAt(move, HANDOVER_STAGE_PREPARING);
    if (!any(held)) return Optional.empty();
    // Once a watcher is down in Swarm, there is nothing to gain by waiting.
    boolean now = stalled || any(held.and(move -> move.source().parked()));
    return await(move -> !now && !move.startsLast(), this::unready)
        .or(() -> start(ServiceMove::startsLast));
  }

  /**
   * While Swarm's side of the group is whole, it keeps the ports until Muster's has proved itself.
   * Once a part is stopped, the rest is of little use, and any delay is downtime.
   */
  private Optional<MoveStep> takePorts(boolean stalled) {
    Predicate<ServiceMove> due = move -> isAt(move, HANDOVER_STAGE_STARTING);
    if (!any(due)) return Optional.empty();
    boolean whole = !any(move -> move.source().parked());
    boolean mayNeedSwap = stalled && !whole && any(move -> move.method() == Method.SWAP);
    return await(move -> !mayNeedSwap || move.method() == Method.SWAP, this::unready)
        .or(() -> Optional.of(new MoveStep(Action.TAKE_PORTS, select(due), "", whole)));
  }

  private Optional<String> unprepared(ServiceMove move) {
    return lacking(move, task -> task.getState() == TASK_STATE_PREPARED);
  }

  private Optional<String> unready(ServiceMove move) {
    return move.method() == Method.SWAP
        ? lacking(move, task -> !task.getContainerId().isEmpty() && !task.hasProblem())
        : unhealthy(move);
  }

  private Optional<String> unhealthy(ServiceMove move) {
    return lacking(move, task -> task.getState() == TASK_STATE_RUNNING);
  }

  /** Describes a task that has neither completed nor come this far, or a slot without a task. */
  private Optional<String> lacking(ServiceMove move, Predicate<Task> farEnough) {
    List<Task> tasks = muster.tasksOf(move.name());
    Service copy = copy(move).orElseThrow();
    if (tasks.size()
        < Math.max(copy.getWanted(), move.method() == Method.IDLE ? 0 : move.slots().size()))
      return Optional.of(move.name() + ": not all of its tasks are placed");
    return tasks.stream()
        .filter(task -> task.getState() != TASK_STATE_COMPLETED && !farEnough.test(task))
        .max(comparing(Task::hasProblem))
        .map(MoveStateMachine::describe);
  }

  private Optional<String> portsNotCarried(ServiceMove move) {
    return unless(handover(move).getPortsCarried(), move, "not every node carries its ports yet");
  }

  private Optional<String> portsNotBound(ServiceMove move) {
    return unless(
        handover(move).getPortsBound(), move, "another program still holds one of its ports");
  }

  /** Why the service is not seen stopped: by Swarm's own account, and by that of the engines. */
  private Optional<String> runningInSwarm(ServiceMove move) {
    boolean strict = move.method() == Method.STOP_FIRST;
    for (SourceTask task : swarm.tasksOf(move.source())) {
      Optional<Member> node = swarm.node(task.nodeId());
      boolean counts =
          task.nodeId().isEmpty() || node.filter(found -> strict || found.ready()).isPresent();
      // Swarm never changes its word on an orphaned task, so the engine's decides, below.
      boolean leftToEngine =
          task.state().equals("orphaned")
              && node.filter(Member::ready).isPresent()
              && (!strict || muster.engineOf(task.nodeId()).isPresent());
      if (counts && task.mayRun() && !leftToEngine)
        return Optional.of(
            move.name() + ": Swarm has not stopped its task on " + swarm.hostname(task.nodeId()));
    }
    for (Member node : swarm.nodes()) {
      Optional<SwarmEngine> engine = muster.engineOf(node.id());
      boolean hadTask = move.slots().stream().anyMatch(slot -> slot.nodeId().equals(node.id()));
      // On the way back Swarm's own word must do, since Muster's node may be what has failed.
      if (engine.isEmpty() && strict && hadTask && copy(move).isPresent())
        return Optional.of(move.name() + ": the engine of " + node.hostname() + " does not answer");
      if (engine.stream()
          .flatMap(found -> found.getContainersList().stream())
          .anyMatch(one -> one.getRunning() && one.getServiceId().equals(move.source().id())))
        return Optional.of(move.name() + ": Swarm's container still runs on " + node.hostname());
    }
    return Optional.empty();
  }

  /** Only a service that stops first waits for a lost node, which would keep any other down. */
  private Optional<String> keptParked(ServiceMove move) {
    String running = "Muster has not seen all of its tasks stop";
    return switch (move.method()) {
      case IDLE, START_FIRST -> Optional.empty();
      case SWAP ->
          unless(
              muster.tasksOf(move.name()).stream()
                  .allMatch(task -> task.getState() == TASK_STATE_LOST),
              move,
              running);
      // Swarm would start a task beside one of its own that is still stopping, so that counts too.
      case STOP_FIRST ->
          unless(muster.service(move.name()).isEmpty(), move, running)
              .or(() -> leftOnRemovedNode(move))
              .or(() -> runningInSwarm(move));
    };
  }

  /** Muster forgets a removed node's tasks without seeing them stop. */
  private Optional<String> leftOnRemovedNode(ServiceMove move) {
    return move.slots().stream()
        .filter(slot -> !slot.completed() && muster.nodeOf(slot.nodeId()).isEmpty())
        .findFirst()
        .map(
            slot ->
                "%s: %s has left Muster, and may still run its task"
                    .formatted(move.name(), swarm.hostname(slot.nodeId())));
  }

  private Optional<String> notBack(ServiceMove move) {
    long running =
        swarm.tasksOf(move.source()).stream()
            .filter(task -> task.wanted() && task.state().equals("running"))
            .count();
    long wanted =
        move.slots().stream()
            .filter(slot -> !slot.completed())
            .filter(
                slot ->
                    slot.slot() > 0 || swarm.node(slot.nodeId()).filter(Member::ready).isPresent())
            .count();
    return unless(running >= wanted, move, running + " of its " + wanted + " tasks run in Swarm");
  }

  private static Optional<String> unless(boolean done, ServiceMove move, String reason) {
    return done ? Optional.empty() : Optional.of(move.name() + ": " + reason);
  }

  private static String describe(Task task) {
    String reason =
        task.getReason().isEmpty() ? TaskStates.displayName(task.getState()) : task.getReason();
    return task.getService() + "." + task.getSlot() + ": " + reason;
  }

  private Optional<MoveStep> step(Action action, Predicate<ServiceMove> due) {
    return any(due) ? Optional.of(MoveStep.of(action, select(due))) : Optional.empty();
  }

  private Optional<MoveStep> await(
      Predicate<ServiceMove> awaited, Function<ServiceMove, Optional<String>> reason) {
    List<String> reasons =
        select(awaited).stream().flatMap(move -> reason.apply(move).stream()).toList();
    return reasons.isEmpty()
        ? Optional.empty()
        : Optional.of(MoveStep.because(Action.WAIT, String.join("; ", reasons)));
  }

  private List<ServiceMove> select(Predicate<ServiceMove> test) {
    return group.services().stream().filter(test).toList();
  }

  private boolean any(Predicate<ServiceMove> test) {
    return group.services().stream().anyMatch(test);
  }

  /** Muster's service, unless that is one of the user's own with the same name. */
  private Optional<Service> copy(ServiceMove move) {
    return muster.service(move.name()).filter(Service::hasHandover);
  }

  private Handover handover(ServiceMove move) {
    return copy(move).map(Service::getHandover).orElse(Handover.getDefaultInstance());
  }

  private boolean isAt(ServiceMove move, HandoverStage stage) {
    return handover(move).getStage() == stage;
  }

  private boolean hasStarted(ServiceMove move) {
    return handover(move).getStageValue() >= HANDOVER_STAGE_STARTING.getNumber();
  }

  private static boolean isActive(ServiceMove move) {
    return move.method() != Method.IDLE;
  }

  private static boolean isReturning(ServiceMove move) {
    return move.source().parking().filter(Parking::returning).isPresent();
  }
}
