package dev.muster.agent.tasks;

import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes task problems to the agent's own log, where they are visible even without a manager. */
public final class TaskProblemLogger {
  private static final Logger LOG = LoggerFactory.getLogger(TaskProblemLogger.class);

  private record Occurrence(String taskId, Cause cause, int count) {}

  private Set<Occurrence> known = Set.of();

  /** Skips the problems already in the journal, which were logged before the agent restarted. */
  TaskProblemLogger(JournalRecord restored) {
    takeNewProblems(restored);
  }

  void logNewProblems(JournalRecord journal) {
    Assignments assignments = journal.getAssignments();
    for (var found : takeNewProblems(journal).entrySet()) {
      for (TaskAssignment task : assignments.getTasksList()) {
        if (task.getId().equals(found.getKey().taskId()))
          write(assignments, task, found.getValue());
      }
    }
  }

  @CanIgnoreReturnValue
  private Map<Occurrence, Problem> takeNewProblems(JournalRecord journal) {
    Map<Occurrence, Problem> all = new LinkedHashMap<>();
    for (TaskCheckpoint task : journal.getTasksList()) {
      TaskStatus status = task.getStatus();
      if (status.getState() == TASK_STATE_COMPLETED) continue;
      for (ProblemReport report : status.getProblemReportsList()) {
        Problem problem = report.getProblem();
        all.put(
            new Occurrence(status.getTaskId(), problem.getCause(), problem.getCount()), problem);
      }
    }
    Set<Occurrence> earlier = known;
    known = Set.copyOf(all.keySet());
    all.keySet().removeAll(earlier);
    return all;
  }

  private static void write(Assignments assignments, TaskAssignment task, Problem problem) {
    Template template =
        assignments.getTemplatesList().stream()
            .filter(found -> found.getId().equals(task.getTemplateId()))
            .findFirst()
            .orElse(Template.getDefaultInstance());
    LOG.atWarn()
        .addKeyValue("stack", template.getStack())
        .addKeyValue("service", template.getService())
        .addKeyValue("task", ObjectNames.task(template.getService(), task.getSlot(), task.getId()))
        .addKeyValue("reason", TaskStates.displayName(problem.getCause()))
        .log("task problem: {}", problem.getMessage());
  }
}
