package dev.muster.model.placement;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;

import dev.muster.model.change.Canary;
import dev.muster.model.change.DependencyOrder;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The rules for emptying a node that is in maintenance. The scheduler acts on them, and a wait
 * reports by them.
 */
public final class NodeMaintenance {
  /** Why such a node takes no task. */
  public static final String REJECTION = "it is in maintenance";

  /** A maintenance that lasts longer needs a person. MusterMaintenanceOverdue has the same time. */
  public static final Duration OVERDUE_AFTER = Duration.ofHours(1);

  // A node that has just booted may need a moment before it can take tasks.
  private static final Duration RETURN_PERIOD = Duration.ofMinutes(1);

  private NodeMaintenance() {}

  /** Whether the node may be silent without being a problem: it is in maintenance, and is empty. */
  public static boolean expectsSilence(ClusterView view, NodeView node) {
    return node.inMaintenance() && remainingTasks(view, node).isEmpty();
  }

  public static boolean isOverdue(NodeView node, Instant now) {
    Instant start = ProtoTimes.instant(node.record().getMaintenance().getStartTime());
    return node.inMaintenance() && !now.isBefore(start.plus(OVERDUE_AFTER));
  }

  /** The tasks that have, or may yet get, a container on the node. */
  public static List<TaskView> remainingTasks(ClusterView view, NodeView node) {
    return view.tasksOn(node.id()).stream().filter(TaskView::occupiesNode).toList();
  }

  /** Whether a slot with any data on the node waits for it, even if it otherwise need not. */
  public static boolean keepsSlots(NodeView node, Predicate<Instant> reached) {
    if (node.inMaintenance()) return true;
    Instant end = ProtoTimes.instant(node.record().getMaintenanceEndTime());
    return node.record().getAvailability() == AVAILABILITY_ACTIVE
        && !reached.test(end.plus(RETURN_PERIOD));
  }

  public static String stopReason(NodeView node) {
    return "node " + node.name() + " went into maintenance";
  }

  /** Whether the task is a job's or a run, and still has time to finish where it is. */
  public static boolean mayFinish(
      ServiceView service, TaskView task, NodeView node, Predicate<Instant> reached) {
    return (task.isRun() || ServiceSpecs.isJob(service.spec()))
        && task.desired() == DESIRED_STATE_RUN
        && !task.finished()
        && task.status().getFailures() == 0
        && !reached.test(ProtoTimes.instant(node.record().getMaintenance().getJobDeadline()));
  }

  /** Why the task must not be stopped: nothing would take its place, or only a failed revision. */
  public static Optional<String> obstacle(ClusterView view, ServiceView service, TaskView task) {
    if (task.isRun()
        || task.desired() != DESIRED_STATE_RUN
        || service.removed()
        || service.stopped()) return Optional.empty();
    if (service.current().getRecovered())
      return Optional.of(service.name() + " is newer than the backup: deploy its file again");
    if (!service.current().getCancellation().isEmpty())
      return Optional.of("the last deploy of " + service.name() + " was cancelled: deploy again");
    boolean getsFailedRevision =
        !service.upToDate(task)
            && service.rollout(view).filter(it -> it.getState() == ROLLOUT_STATE_PAUSED).isPresent()
            && Canary.of(view, service).map(canary -> canary.includes(task.slot())).orElse(true);
    return getsFailedRevision
        ? Optional.of(
            "the last update of %s is paused: roll it back, or deploy a corrected file"
                .formatted(service.name()))
        : Optional.empty();
  }

  /**
   * Another task that must be gone from the node before this one is stopped. Jobs and runs go
   * first, since they may use any service, and then dependants. A global service that depends on
   * nothing goes last, as it may carry the others' logs or traffic.
   */
  public static Optional<TaskView> leavesFirst(
      ClusterView view, ServiceView service, NodeView node, Predicate<Instant> reached) {
    Set<String> later = DependencyOrder.withDependencies(view, service, any -> true);
    boolean last = service.global() && later.size() == 1;
    for (TaskView task : remainingTasks(view, node)) {
      ServiceView other = view.service(task.service()).orElse(null);
      if (other == null
          || task.desired() == DESIRED_STATE_PREPARE
          || task.desired() == DESIRED_STATE_KILL) continue;
      if (task.isRun() || mayFinish(other, task, node, reached)) return Optional.of(task);
      // This also passes over a cycle, which a rollback can leave.
      if (later.contains(other.name())) continue;
      if ((last && !other.global())
          || DependencyOrder.withDependencies(view, other, any -> true).contains(service.name()))
        return Optional.of(task);
    }
    return Optional.empty();
  }
}
