package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.Optional;

/**
 * A mutable copy of a task's checkpoint, which one decision edits and turns into a transition.
 */
final class TaskStateBuilder {
  final TaskCheckpoint.Builder memory;
  final Instant now;

  TaskStateBuilder(TaskCheckpoint memory, Instant now) {
    this.memory = memory.toBuilder();
    this.now = now;
  }

  TaskStatus.Builder status() {
    return memory.getStatusBuilder();
  }

  Timestamp stamp() {
    return ProtoTimes.timestamp(now);
  }

  TaskStateBuilder enter(TaskState state) {
    if (status().getState() != state) status().setState(state).setSince(stamp()).clearDue();
    return this;
  }

  /**
   * Counts one more occurrence of a problem, and marks the task as blocked by it.
   */
  void meet(Problem.Builder problem) {
    Optional<Problem> earlier = problem(problem.getCause());
    problem
        .setCount(earlier.map(Problem::getCount).orElse(0) + 1)
        .setFirstTime(earlier.map(Problem::getFirstTime).orElse(stamp()))
        .setLastTime(stamp());
    unblock();
    put(ProblemReport.newBuilder().setProblem(problem).setSeries(status().getTaskId()).build());
    status().setBlockedBy(problem.getCause());
  }

  /**
   * Copies a report from a shared image pull, unless the task has a later one of that cause.
   */
  void share(ProblemReport trouble) {
    Instant time = ProtoTimes.instant(trouble.getProblem().getLastTime());
    Optional<Problem> known = problem(trouble.getProblem().getCause());
    if (known.isEmpty() || !ProtoTimes.instant(known.get().getLastTime()).isAfter(time))
      put(trouble);
  }

  boolean blockedByShared() {
    return status().getProblemReportsList().stream()
        .filter(trouble -> trouble.getProblem().getCause() == status().getBlockedBy())
        .anyMatch(trouble -> !trouble.getSeries().equals(status().getTaskId()));
  }

  /**
   * Whether the task's final state is decided. Later problems must not replace its reason.
   */
  boolean judged() {
    return TaskStates.isFinal(status().getState()) || TaskStates.isFinal(memory.getOutcome());
  }

  private void put(ProblemReport trouble) {
    for (int at = 0; at < status().getProblemReportsCount(); at++) {
      if (status().getProblemReports(at).getProblem().getCause()
          == trouble.getProblem().getCause()) {
        status().setProblemReports(at, trouble);
        return;
      }
    }
    status().addProblemReports(trouble);
  }

  /**
   * Marks the task as not blocked. Its problem reports stay as history.
   */
  void unblock() {
    status().setBlockedBy(CAUSE_UNSPECIFIED);
    forgetNextAttempts();
  }

  void engineAnswers() {
    if (status().getBlockedBy() == Cause.CAUSE_ENGINE_UNAVAILABLE && !blockedByShared()) unblock();
  }

  void forgetNextAttempts() {
    for (ProblemReport.Builder trouble : status().getProblemReportsBuilderList()) {
      trouble.getProblemBuilder().clearNextAttemptTime();
    }
  }

  TaskTransition act(ContainerAction action) {
    return new TaskTransition(memory.build(), Optional.of(action), Optional.empty());
  }

  TaskTransition waitUntil(Instant time) {
    return new TaskTransition(memory.build(), Optional.empty(), Optional.of(time));
  }

  TaskTransition rest() {
    return new TaskTransition(memory.build(), Optional.empty(), Optional.empty());
  }

  private Optional<Problem> problem(Cause cause) {
    return status().getProblemReportsList().stream()
        .map(ProblemReport::getProblem)
        .filter(problem -> problem.getCause() == cause)
        .findFirst();
  }
}
