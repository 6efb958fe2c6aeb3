package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.TaskState.TASK_STATE_ASSIGNED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toCollection;

import dev.muster.model.placement.EvictionReason;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One replica's place in a service, with its tasks sorted by role.
 *
 * @param current the wanted task that matches the spec, on a node where it can stay
 * @param oldTask the outdated task that keeps serving until its turn in the rollout
 * @param displaced the task that keeps serving until a task on another node has taken over
 * @param tasks all of the slot's tasks, oldest first, including finished ones
 */
record Slot(
    int number,
    Optional<TaskView> current,
    Optional<TaskView> oldTask,
    Optional<Displaced> displaced,
    List<TaskView> tasks) {
  // Chooses between tasks that could both fill a slot, as when a lost node returns.
  private static final Comparator<TaskView> BEST_FIRST =
      comparing(TaskView::running)
          .thenComparing(TaskView::desired)
          .reversed()
          .thenComparing(TaskView.OLDEST_FIRST);

  /** A task, and why it must leave its node. */
  record Displaced(TaskView task, EvictionReason eviction) {}

  static List<Slot> all(Proposal proposal, ServiceView service, ServiceSlots slots) {
    var evictions = new EvictionReason.Finder(proposal.view(), service, proposal::hasReached);
    Map<Integer, List<TaskView>> bySlot =
        proposal.view().replicasOf(service.name()).stream()
            .collect(groupingBy(TaskView::slot, toCollection(ArrayList::new)));
    bySlot.values().forEach(tasks -> tasks.sort(TaskView.OLDEST_FIRST));
    return slots.wanted().stream()
        .map(number -> of(service, number, bySlot.getOrDefault(number, List.of()), evictions))
        .toList();
  }

  private static Slot of(
      ServiceView service, int number, List<TaskView> tasks, EvictionReason.Finder evictions) {
    // Fast path for the usual case: one up-to-date task.
    if (tasks.size() == 1) {
      TaskView only = tasks.get(0);
      if (only.wanted() && service.upToDate(only) && evictions.of(only).isEmpty())
        return new Slot(number, Optional.of(only), Optional.empty(), Optional.empty(), tasks);
    }
    List<TaskView> staying = new ArrayList<>();
    List<Displaced> moving = new ArrayList<>();
    for (TaskView task : tasks.stream().filter(TaskView::wanted).sorted(BEST_FIRST).toList()) {
      evictions
          .of(task)
          .ifPresentOrElse(
              eviction -> moving.add(new Displaced(task, eviction)), () -> staying.add(task));
    }
    Optional<TaskView> oldTask =
        staying.stream()
            .filter(task -> !service.upToDate(task) && mayServe(task))
            .max(comparing(TaskView::running).thenComparing(TaskView.OLDEST_FIRST));
    Optional<TaskView> current = staying.stream().filter(service::upToDate).findFirst();
    Optional<Displaced> displaced =
        moving.stream().filter(each -> oldTask.isEmpty() && mayServe(each.task())).findFirst();
    return new Slot(number, current, oldTask, displaced, tasks);
  }

  /** Wanted tasks that have no role in the slot, so nothing is lost by stopping them. */
  List<TaskView> redundantTasks() {
    if (tasks.size() == 1 && current.isPresent()) return List.of();
    List<Optional<TaskView>> useful = List.of(current, oldTask, displaced.map(Displaced::task));
    return tasks.stream()
        .filter(task -> task.wanted() && !useful.contains(Optional.of(task)))
        .toList();
  }

  /** The current task, if it has been told to run. */
  Optional<TaskView> started() {
    return current.filter(task -> task.desired() == DESIRED_STATE_RUN);
  }

  /** The task that a maintenance has stopped, until another has started in its place. */
  Optional<TaskView> stoppedForMaintenance() {
    return tasks.stream()
        .filter(task -> task.record().getStoppedForMaintenance() || task.status().getAttempts() > 0)
        .reduce((older, newer) -> newer)
        .filter(task -> task.record().getStoppedForMaintenance());
  }

  /** Whether the current task has its image. */
  boolean isPrepared() {
    return current.filter(task -> task.state() == TASK_STATE_PREPARED).isPresent();
  }

  /** The stopping tasks that still occupy the slot, since they may be serving or writing. */
  List<TaskView> leaving() {
    return tasks.stream()
        .filter(task -> task.leaving() && !task.record().getStoppedUnreachable())
        .toList();
  }

  /** Whether the slot is between two tasks in the normal course, with no problem. */
  boolean isBetweenTasks() {
    if (oldTask.isPresent() || displaced.isPresent()) return false;
    if (current.isEmpty()) return true;
    TaskView task = current.get();
    boolean blocked = task.blocker().isPresent() || task.record().getHeldBy() != CAUSE_UNSPECIFIED;
    return !task.running() && !task.finished() && !blocked;
  }

  /** A task with no report yet may be serving, and a task that has run before may serve again. */
  private static boolean mayServe(TaskView task) {
    return task.desired() == DESIRED_STATE_RUN
        && !task.finished()
        && (task.state() == TASK_STATE_ASSIGNED
            || task.state() == TASK_STATE_STARTING
            || task.status().hasFirstRunningTime());
  }
}
