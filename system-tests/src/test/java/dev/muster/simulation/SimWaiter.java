package dev.muster.simulation;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.simulation.InvariantViolation.Promise.EVERY_WAIT_HAS_A_REASON;
import static dev.muster.simulation.InvariantViolation.Promise.EXIT_0_MEANS_DONE;

import dev.muster.api.v1.Goal;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.status.RolloutWaiter;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.ViewChanges;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import java.time.Duration;

/** Runs a command's wait, and checks the reported outcome against what the engines really run. */
final class SimWaiter {
  private static final long TICK = 2_000;

  private final Simulation sim;
  private final SimGateway gateway;
  private final ClusterView view;
  private final WaitRequest request;
  private final RolloutWaiter vigil;
  private final Runnable look;
  private Progress progress = Progress.getDefaultInstance();
  private long looks;

  SimWaiter(Simulation sim, SimGateway gateway, WaitRequest request, Duration timeout) {
    this.sim = sim;
    this.gateway = gateway;
    this.request = request;
    view = gateway.view;
    vigil =
        new RolloutWaiter(
            view,
            request.toBuilder().setTimeout(ProtoTimes.proto(timeout)).build(),
            sim.time.now());
    look = gateway.life.merging(() -> sim.dice.between(1, 1_000), this::look);
  }

  void begin() {
    gateway.waiters.add(this);
    look();
  }

  boolean ended() {
    return progress.getOutcome() != OUTCOME_UNSPECIFIED;
  }

  Progress progress() {
    return progress;
  }

  void changed(ViewChanges touched) {
    if (vigil.isAffectedBy(touched)) look.run();
  }

  private void look() {
    if (!gateway.listens()) gateway.waiters.remove(this);
    if (ended() || !gateway.listens()) return;
    progress = vigil.poll(view, sim.time.now());
    long last = ++looks;
    if (!ended()) {
      gateway.life.after(
          TICK,
          () -> {
            if (looks == last) look.run();
          });
      return;
    }
    gateway.waiters.remove(this);
    sim.trace.note("user", "is told " + progress.getOutcome(), request, progress.getMessage());
    requireReasons();
    // A view that is behind tells of a moment that has passed, and the engines have moved on.
    if (progress.getOutcome() == OUTCOME_DONE && view.index() == sim.quorum.truth.index())
      request.getGoalsList().forEach(this::requireDone);
  }

  private void requireReasons() {
    for (Task task :
        new ClusterQueries(view).tasks(ListTasksRequest.getDefaultInstance()).getTasksList()) {
      EVERY_WAIT_HAS_A_REASON.require(
          task.getState() == TASK_STATE_RUNNING
              || TaskStates.isFinal(task.getState())
              || !task.getReason().isEmpty(),
          "%s",
          task);
    }
  }

  private void requireDone(Goal goal) {
    if (!goal.getMaintenanceNode().isEmpty()) {
      requireSafeToReboot(goal.getMaintenanceNode());
      return;
    }
    for (SimHost host : sim.members()) {
      for (SimContainer box : host.engine.boxes.values()) {
        if (!box.runs() || !box.template.getService().equals(goal.getService())) continue;
        EXIT_0_MEANS_DONE.require(
            !goal.getRemoved() && belongs(view.task(box.task.getId()).orElseThrow(), goal),
            "%s runs on %s",
            box,
            host.id);
      }
    }
    if (goal.getRemoved()) return;
    ServiceView service = view.service(goal.getService()).orElseThrow();
    for (int slot : ServiceSlots.of(view, service).wanted()) {
      boolean ran =
          view.replicasOf(service.name()).stream()
              .filter(
                  task ->
                      task.slot() == slot && (goal.getRevision() == 0 || service.upToDate(task)))
              .anyMatch(
                  task ->
                      completedBeforeRollback(service, task)
                          || sim.hosts.stream()
                              .anyMatch(host -> host.engine.starts.containsKey(task.id())));
      EXIT_0_MEANS_DONE.require(ran, "nothing has run in %s.%d", service.name(), slot);
    }
  }

  /** A later revision of the same template keeps the task that a rollback did not run again. */
  private static boolean completedBeforeRollback(ServiceView service, TaskView task) {
    return task.state() == TASK_STATE_COMPLETED
        && service.record().getRevisionsList().stream()
            .filter(revision -> revision.getTemplate() == task.template())
            .anyMatch(revision -> revision.containsCompletedSlots(task.slot()));
  }

  private void requireSafeToReboot(String nodeId) {
    sim.trace.note("user", "is told that a reboot is safe", nodeId);
    for (SimHost host : sim.members()) {
      for (SimContainer box : host.engine.boxes.values())
        EXIT_0_MEANS_DONE.require(
            !host.id.equals(nodeId) || !box.runs(), "%s runs on %s", box, host.id);
    }
  }

  /** A task that is out of reach may stay if the user is told of it, or if it is left to rest. */
  private boolean belongs(TaskView task, Goal goal) {
    ServiceView service = view.service(goal.getService()).orElseThrow();
    if (task.isRun()) return true;
    ServiceSlots slots = ServiceSlots.of(view, service);
    if (task.wanted() && slots.wanted().contains(task.slot()))
      return goal.getRevision() == 0 || service.upToDate(task);
    if (task.wanted()) return slots.leftAlone().contains(task.slot());
    return progress.getServicesList().stream()
        .anyMatch(told -> told.getActivity().contains(task.name()));
  }
}
