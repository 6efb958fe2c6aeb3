package dev.muster.model.placement;

import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static java.util.stream.Collectors.groupingBy;

import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * The slots of one service. A global service has a slot for each node, with that node's number.
 *
 * @param wanted the slots that should have a task
 * @param leftAlone the slots whose task is no surplus, because its node is lost or in maintenance,
 *     its job is done, or swarm-cronjob started it
 * @param rejectionReasons for a global service, the reason for each node that gets no task
 */
public record ServiceSlots(
    NavigableSet<Integer> wanted, Set<Integer> leftAlone, List<String> rejectionReasons) {
  /** A service that has a schedule, or is stopped, wants none. */
  public static ServiceSlots of(ClusterView view, ServiceView service) {
    ServiceSlots slots = none();
    if (ServiceSchedule.of(view, service).isPresent()) {
      ServiceSchedule.inheritedTasks(view, service)
          .forEach(task -> slots.leftAlone.add(task.slot()));
      return slots;
    }
    if (!service.stopped()) return withReplicas(view, service, service.replicas());
    slots.leaveCompleted(view.replicasOf(service.name()));
    return slots;
  }

  private static ServiceSlots none() {
    return new ServiceSlots(new TreeSet<>(), new HashSet<>(), new ArrayList<>());
  }

  /**
   * The slots that the service would have without a schedule or a stop, and with this many
   * replicas.
   */
  public static ServiceSlots withReplicas(ClusterView view, ServiceView service, int replicas) {
    ServiceSlots slots = none();
    if (service.removed()) return slots;
    if (service.global()) slots.addNodes(view, service);
    else IntStream.rangeClosed(1, replicas).forEach(slots.wanted::add);
    return slots;
  }

  /** Whether the task should be stopped because its slot no longer exists. */
  public boolean isSurplus(TaskView task) {
    return task.wanted()
        && !task.isRun()
        && !wanted.contains(task.slot())
        && !(task.placed() && leftAlone.contains(task.slot()));
  }

  /** A stop keeps what has run to completion, so that a start does not run a migration again. */
  private void leaveCompleted(List<TaskView> tasks) {
    tasks.stream().filter(TaskView::wanted).forEach(task -> leftAlone.add(task.slot()));
    tasks.stream()
        .filter(task -> task.wanted() && task.state() != TASK_STATE_COMPLETED)
        .forEach(task -> leftAlone.remove(task.slot()));
  }

  private void addNodes(ClusterView view, ServiceView service) {
    var nodeFilter = new NodeFilter(service);
    Map<Integer, List<TaskView>> tasks =
        view.replicasOf(service.name()).stream()
            .filter(task -> task.wanted() && task.placed())
            .collect(groupingBy(TaskView::slot));
    boolean needsOverlay = NetworkMembership.needsOverlay(view, service);
    for (NodeView node : view.nodes()) {
      int number = node.record().getNumber();
      List<TaskView> nodeTasks = tasks.getOrDefault(number, List.of());
      Optional<String> filterReason =
          node.record().hasFacts()
              ? nodeFilter.rejectionReason(node.record())
              : Optional.of(node.notReadyReason());
      Optional<String> rejection = filterReason;
      if (rejection.isEmpty() && node.inMaintenance())
        rejection = Optional.of(NodeMaintenance.REJECTION);
      if (rejection.isEmpty() && node.lost()) rejection = Optional.of(node.notReadyReason());
      if (rejection.isEmpty() && nodeTasks.isEmpty())
        rejection = newTaskRejectionReason(node, needsOverlay);
      rejection.ifPresentOrElse(rejectionReasons::add, () -> wanted.add(number));
      boolean done =
          !nodeTasks.isEmpty()
              && nodeTasks.stream().allMatch(task -> task.finished() && service.upToDate(task));
      if (rejection.isPresent() && (done || filterReason.isEmpty())) leftAlone.add(number);
    }
  }

  private static Optional<String> newTaskRejectionReason(NodeView node, boolean needsOverlay) {
    if (node.record().getAvailability() == AVAILABILITY_PAUSE) return Optional.of("it is paused");
    return needsOverlay && !node.canJoinOverlays()
        ? Optional.of(NetworkMembership.cannotJoinReason(node))
        : Optional.empty();
  }
}
