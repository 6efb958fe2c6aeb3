package dev.muster.agent.session;

import static dev.muster.api.v1.TaskState.TASK_STATE_ASSIGNED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.Report;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tracks which statuses one session has sent, so that it sends all at first and then only changes.
 */
final class StatusReporter {
  private static final int REPORT_BYTES = 128 << 10;
  private static final Set<TaskState> PASSING =
      Set.of(TASK_STATE_ASSIGNED, TASK_STATE_PULLING, TASK_STATE_STARTING);

  private Map<String, Long> toldSequences = Map.of();
  private @Nullable NodeStatus toldNode;

  /**
   * Whether every change is a short-lived task state, which can wait for the next heartbeat.
   */
  boolean canWait(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    return node.equals(Optional.ofNullable(toldNode))
        && tasks.stream().allMatch(task -> told(task) || passing(task));
  }

  /**
   * Returns the unsent statuses and marks them as sent. They are split so that no message is too large, and the node's status comes after the tasks'.
   */
  List<Report> news(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    List<Report> reports = new ArrayList<>();
    Report.Builder report = Report.newBuilder();
    int bytes = 0;
    for (TaskStatus task : tasks) {
      if (told(task)) continue;
      if (bytes > 0 && bytes + task.getSerializedSize() > REPORT_BYTES) {
        reports.add(report.build());
        report.clear();
        bytes = 0;
      }
      report.addTasks(task);
      bytes += task.getSerializedSize();
    }
    toldSequences = tasks.stream().collect(toMap(TaskStatus::getTaskId, TaskStatus::getSequence));
    if (node.isPresent() && !node.get().equals(toldNode)) {
      toldNode = node.get();
      report.setNode(toldNode);
    }
    if (report.hasNode() || report.getTasksCount() > 0) reports.add(report.build());
    return reports;
  }

  private boolean told(TaskStatus task) {
    return task.getSequence() <= toldSequences.getOrDefault(task.getTaskId(), 0L);
  }

  /**
   * A task that has run before or has had a problem does not count, since others wait on it.
   */
  private static boolean passing(TaskStatus task) {
    return PASSING.contains(task.getState())
        && !task.hasFirstRunningTime()
        && task.getProblemReportsCount() == 0
        && !task.hasQueryTime();
  }
}
