package dev.muster.model.placement;

import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static java.util.stream.Collectors.groupingBy;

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
 * @param leftAlone the slots whose task is left alone, because its node is lost or its job is done
 * @param rejectionReasons for a global service, the reason for each node that gets no task
 */
public record ServiceSlots(
    NavigableSet<Integer> wanted, Set<Integer> leftAlone, List<String> rejectionReasons) {
  public static ServiceSlots of(ClusterView view, ServiceView service) {
    var slots = new ServiceSlots(new TreeSet<>(), new HashSet<>(), new ArrayList<>());
    if (service.removed()) return slots;
    if (service.stopped()) slots.leaveCompleted(view.tasksOf(service.name()));
    else if (service.global()) slots.addNodes(view, service);
    else IntStream.rangeClosed(1, service.replicas()).forEach(slots.wanted::add);
    return slots;
  }

  /** Whether the task should be stopped because its slot no longer exists. */
  public boolean isSurplus(TaskView task) {
    return task.wanted()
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
        view.tasksOf(service.name()).stream()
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
