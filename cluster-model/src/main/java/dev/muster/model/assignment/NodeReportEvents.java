package dev.muster.model.assignment;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_PORT;
import static dev.muster.model.change.EventBuilders.taskEvent;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.TaskState;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.ListenerStatus;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Derives events from agents' reports, by comparing each status with the previous one. */
public final class NodeReportEvents {
  private NodeReportEvents() {}

  /** The events of a report that supersedes the task's known status. */
  public static List<Event.Builder> ofTask(ClusterView view, TaskView task, TaskStatus report) {
    TaskStatus known = task.status();
    List<Event.Builder> events = new ArrayList<>();
    boolean cleanExit = report.getState() == TaskState.TASK_STATE_COMPLETED;
    for (ProblemReport each : report.getProblemReportsList()) {
      Problem problem = each.getProblem();
      if (!cleanExit && !isSuccess(view, task, problem) && !hasOccurrence(known, problem))
        events.add(taskEvent(view, task.record(), "problem", CauseMessages.describe(problem)));
    }
    if (report.getState() == known.getState() && report.getAttempts() == known.getAttempts())
      return events;
    if (needsEvent(report.getState())) {
      String message = report.getAttempts() > 1 ? "attempt " + report.getAttempts() : "";
      events.add(
          taskEvent(view, task.record(), TaskStates.displayName(report.getState()), message));
    }
    if (TaskStates.isFinal(report.getState())) {
      for (Port port : known.getPortsList())
        events.add(
            EventBuilders.about(
                    view, task.record(), EVENT_KIND_PORT, "released", "its container is gone")
                .setPort(PublishedPorts.address(port)));
    }
    return events;
  }

  public static List<Event.Builder> ofNode(ClusterView view, NodeStatus known, NodeStatus report) {
    List<Event.Builder> events = new ArrayList<>();
    if (report.hasEngineProblem() != known.hasEngineProblem()) {
      String action = report.hasEngineProblem() ? "engine-down" : "engine-up";
      events.add(EventBuilders.of(EVENT_KIND_NODE, action, report.getEngineProblem().getMessage()));
    }
    int plainPeers = report.getEncryption().getPlainPeerCount();
    if (plainPeers > 0 && known.getEncryption().getPlainPeerCount() == 0)
      events.add(
          EventBuilders.of(
              EVENT_KIND_NODE,
              "not-encrypted",
              "its traffic to other nodes is in plain text until they have switched; see `muster node ls`"));
    for (ListenerStatus listener : report.getListenersList()) {
      if (!listener.hasProblem()
          || known.getListenersList().stream()
              .anyMatch(old -> old.hasProblem() && old.getPort().equals(listener.getPort())))
        continue;
      String message = CauseMessages.describe(listener.getProblem());
      events.add(
          EventBuilders.about(view, listener.getService(), EVENT_KIND_PORT, "problem", message)
              .setPort(PublishedPorts.address(listener.getPort())));
    }
    Set<String> released = new HashSet<>(report.getReleasedList());
    known.getReleasedList().forEach(released::remove);
    if (!released.isEmpty()) {
      view.portLeases()
          .filter(lease -> released.contains(lease.getReleaseId()))
          .map(
              lease ->
                  EventBuilders.of(EVENT_KIND_PORT, "released", "its listener is closed")
                      .setStack(lease.getStack())
                      .setService(lease.getService())
                      .setPort(PublishedPorts.address(lease.getPort())))
          .forEach(events::add);
    }
    events.forEach(event -> event.setNode(view.nodeName(report.getNodeId())));
    return events;
  }

  /** A success is reported while its container is being removed, before the task has completed. */
  private static boolean isSuccess(ClusterView view, TaskView task, Problem problem) {
    if (problem.getCause() != Cause.CAUSE_EXITED) return false;
    if (!problem.hasExitCode() || problem.getExitCode() != 0) return false;
    return task.isRun() || view.hasService(task.service(), its -> ServiceSpecs.isJob(its.spec()));
  }

  private static boolean hasOccurrence(TaskStatus status, Problem problem) {
    return status.getProblemReportsList().stream()
        .map(ProblemReport::getProblem)
        .anyMatch(
            old -> old.getCause() == problem.getCause() && old.getCount() == problem.getCount());
  }

  /** Other states follow from a decision or a problem, which has its own event. */
  private static boolean needsEvent(TaskState state) {
    return state == TaskState.TASK_STATE_RUNNING || TaskStates.isFinal(state);
  }
}
