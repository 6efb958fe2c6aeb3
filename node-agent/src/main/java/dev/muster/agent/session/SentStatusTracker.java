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
final class SentStatusTracker {
  private static final int MAX_REPORT_BYTES = 128 << 10;
  private static final Set<TaskState> TRANSIENT_STATES =
      Set.of(TASK_STATE_ASSIGNED, TASK_STATE_PULLING, TASK_STATE_STARTING);

  private Map<String, Long> reportedSequences = Map.of();
  private @Nullable NodeStatus reportedNode;

  /** Whether every change is a short-lived task state, which can wait for the next heartbeat. */
  boolean canWait(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    return node.equals(Optional.ofNullable(reportedNode))
        && tasks.stream().allMatch(task -> isReported(task) || isTransient(task));
  }

  /**
   * Returns the unsent statuses and marks them as sent. They are split so that no message is too
   * large, and the node's status comes after the tasks'.
   */
  List<Report> takeReports(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    List<Report> reports = new ArrayList<>();
    Report.Builder report = Report.newBuilder();
    int bytes = 0;
    for (TaskStatus task : tasks) {
      if (isReported(task)) continue;
      if (bytes > 0 && bytes + task.getSerializedSize() > MAX_REPORT_BYTES) {
        reports.add(report.build());
        report.clear();
        bytes = 0;
      }
      report.addTasks(task);
      bytes += task.getSerializedSize();
    }
    reportedSequences =
        tasks.stream().collect(toMap(TaskStatus::getTaskId, TaskStatus::getSequence));
    if (node.isPresent() && !node.get().equals(reportedNode)) {
      reportedNode = node.get();
      report.setNode(reportedNode);
    }
    if (report.hasNode() || report.getTasksCount() > 0) reports.add(report.build());
    return reports;
  }

  private boolean isReported(TaskStatus task) {
    return task.getSequence() <= reportedSequences.getOrDefault(task.getTaskId(), 0L);
  }

  /** A task that has run before or has had a problem does not count, since others wait on it. */
  private static boolean isTransient(TaskStatus task) {
    return TRANSIENT_STATES.contains(task.getState())
        && !task.hasFirstRunningTime()
        && task.getProblemReportsCount() == 0
        && !task.hasQueryTime();
  }
}
