package dev.muster.scheduler.plan;

import static java.util.stream.Collectors.groupingBy;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Looks up where the up-to-date tasks of one service's slots have been placed. */
final class SuccessorPlacements {
  private final ClusterView view;
  private final Optional<ServiceView> service;
  private @Nullable Map<Integer, List<TaskView>> bySlot;

  SuccessorPlacements(ClusterView view, String service) {
    this.view = view;
    this.service = view.service(service);
  }

  /** Whether the task is outdated, and its slot's next task is placed on another node. */
  boolean isSuperseded(TaskRecord task) {
    if (service.isEmpty() || service.get().upToDate(new TaskView(task, null))) return false;
    if (bySlot == null)
      bySlot =
          view.tasksOf(task.getService()).stream()
              .filter(next -> next.wanted() && next.placed() && service.get().upToDate(next))
              .collect(groupingBy(TaskView::slot));
    return bySlot.getOrDefault(task.getSlot(), List.of()).stream()
        .anyMatch(next -> !next.nodeId().equals(task.getNodeId()));
  }
}
