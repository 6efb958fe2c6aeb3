package dev.muster.simulation;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.simulation.InvariantViolation.Promise.A_TASK_ONLY_MOVES_FORWARD;
import static dev.muster.simulation.InvariantViolation.Promise.CONTAINERS_DO_NOT_DEPEND_ON_MUSTER;
import static dev.muster.simulation.InvariantViolation.Promise.DATA_HAS_ONE_WRITER;
import static dev.muster.simulation.InvariantViolation.Promise.DATA_IS_NOT_LEFT_BEHIND;
import static dev.muster.simulation.InvariantViolation.Promise.NOTHING_IS_GIVEN_OUT_TWICE;
import static dev.muster.simulation.InvariantViolation.Promise.STOPPED_MEANS_SEEN_STOPPED;

import dev.muster.agent.lifecycle.ObservedContainer;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Invariants that are checked when a container starts, crashes or is stopped, or an agent records
 * that a task has ended.
 */
final class EngineInvariants {
  private static final long RESTART_PATIENCE = 30_000;

  private final Simulation sim;
  private final Map<String, SimContainer> lastWriters = new HashMap<>();

  EngineInvariants(Simulation sim) {
    this.sim = sim;
  }

  void starting(SimHost host, SimContainer box) {
    if (host.removed()) return;
    Optional<TaskRecord> task = sim.quorum.truth.find(RecordKind.TASK, box.task.getId());
    STOPPED_MEANS_SEEN_STOPPED.require(
        task.filter(found -> !found.hasOutcome()).isPresent(), "%s starts after its end", box);
    A_TASK_ONLY_MOVES_FORWARD.require(
        task.get().getDesired() != DESIRED_STATE_PREPARE, "%s starts before its turn", box);
    if (task.get().getRun().hasPreStart()) sim.trace.note("engine", "starts a pre_start step", box);
    long memory = memory(box);
    for (SimHost place : sim.members()) {
      for (SimContainer other : place.engine.boxes.values()) {
        if (!other.runs()) continue;
        requireApart(box, other, place == host);
        if (place == host) memory += memory(other);
      }
    }
    NOTHING_IS_GIVEN_OUT_TWICE.require(
        memory <= SimHost.MEMORY, "%s overbooks the memory of %s", box, host.id);
    if (guardsData(box)) requireNewestData(host, box);
  }

  private void requireNewestData(SimHost host, SimContainer box) {
    SimContainer last = lastWriters.put(box.memberNumber(), box);
    if (last == null) return;
    DATA_IS_NOT_LEFT_BEHIND.require(
        host.engine.data.read(box.template.getTask().getMounts(0).getSource()).contains(last.id),
        "%s starts on data that is older than that of %s",
        box,
        last);
    if (!last.id.startsWith(host.id + "-")) sim.trace.note(host.id, "starts on moved data", box);
  }

  /**
   * Only the ledger, or a failed health check or hook, justifies the end of a container that runs.
   */
  void ending(SimHost host, SimContainer box) {
    if (!box.runs() || box.state == ObservedContainer.State.UNHEALTHY || host.removed()) return;
    if (box.mayFailPostStart()) return;
    boolean wanted = sim.quorum.truth.task(box.task.getId()).filter(TaskView::wanted).isPresent();
    CONTAINERS_DO_NOT_DEPEND_ON_MUSTER.require(!wanted, "%s is ended, and nobody said so", box);
  }

  /** An agent replaces a crashed container by itself, be it cut off or the quorum lost. */
  void crashing(SimHost host, SimContainer box) {
    boolean due =
        box.runs()
            && !box.template.getRun()
            && !box.mayFailPostStart()
            && box.behaviour == SimContainer.Behaviour.SOUND
            && box.inspect().attempt() == 1
            && box.template.getRestartPolicy().getMaxAttempts() == 0
            && host.agent.life.awake()
            && host.engine.answers();
    if (!due) return;
    int breakdowns = host.breakdowns;
    int starts = host.engine.starts.get(box.task.getId());
    sim.time.after(
        RESTART_PATIENCE,
        () -> {
          boolean wanted =
              host.agent.assignments.getTasksList().stream()
                  .anyMatch(
                      task ->
                          task.getId().equals(box.task.getId())
                              && task.getDesired() == DESIRED_STATE_RUN);
          CONTAINERS_DO_NOT_DEPEND_ON_MUSTER.require(
              !wanted
                  || host.breakdowns != breakdowns
                  || host.engine.starts.get(box.task.getId()) > starts,
              "%s has crashed, and its agent does nothing",
              box);
        });
  }

  void remembering(SimHost host, TaskStatus status) {
    if (TaskStates.isFinal(status.getState())) requireGone(host, status.getTaskId());
  }

  /** A create that was given up may leave a container behind, but never one that runs. */
  void requireGone(SimHost host, String taskId) {
    SimContainer box = host.engine.boxes.get(taskId);
    STOPPED_MEANS_SEEN_STOPPED.require(
        box == null || !box.runs(), "%s counts as ended, and runs on %s", box, host.id);
  }

  private void requireApart(SimContainer box, SimContainer other, boolean sameHost) {
    DATA_HAS_ONE_WRITER.require(
        !guardsData(box) || !box.memberNumber().equals(other.memberNumber()),
        "%s starts beside %s",
        box,
        other);
    NOTHING_IS_GIVEN_OUT_TWICE.require(
        Collections.disjoint(
            box.task.getAddressesMap().values(), other.task.getAddressesMap().values()),
        "%s has an address of %s",
        box,
        other);
    NOTHING_IS_GIVEN_OUT_TWICE.require(
        !sameHost
            || Collections.disjoint(
                box.template.getHostPortsList(), other.template.getHostPortsList()),
        "%s has a host port of %s",
        box,
        other);
  }

  private boolean guardsData(SimContainer box) {
    return box.template.getTask().getMountsCount() > 0
        && !sim.users.abandoned.contains(box.memberNumber());
  }

  private static long memory(SimContainer box) {
    return box.template.getTask().getReservations().getMemoryBytes();
  }
}
