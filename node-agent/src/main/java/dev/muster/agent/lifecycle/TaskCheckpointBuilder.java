package dev.muster.agent.lifecycle;

import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;

import com.google.common.collect.Iterables;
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

/** A mutable copy of a task's checkpoint, which one decision edits and turns into a transition. */
final class TaskCheckpointBuilder {
  final TaskCheckpoint.Builder checkpoint;
  final Instant now;

  TaskCheckpointBuilder(TaskCheckpoint checkpoint, Instant now) {
    this.checkpoint = checkpoint.toBuilder();
    this.now = now;
  }

  TaskStatus.Builder status() {
    return checkpoint.getStatusBuilder();
  }

  Timestamp timestamp() {
    return ProtoTimes.timestamp(now);
  }

  TaskCheckpointBuilder enter(TaskState state) {
    if (status().getState() != state) status().setState(state).setSince(timestamp()).clearDue();
    return this;
  }

  /** Counts one more occurrence of a problem, and marks the task as blocked by it. */
  void recordProblem(Problem.Builder problem) {
    Optional<Problem> earlier = problem(problem.getCause());
    problem
        .setCount(earlier.map(Problem::getCount).orElse(0) + 1)
        .setFirstTime(earlier.map(Problem::getFirstTime).orElse(timestamp()))
        .setLastTime(timestamp());
    unblock();
    put(ProblemReport.newBuilder().setProblem(problem).setSeries(status().getTaskId()).build());
    status().setBlockedBy(problem.getCause());
  }

  /** Copies a report from a shared image pull, unless the task has a later one of that cause. */
  void mergePullProblem(ProblemReport report) {
    Instant time = ProtoTimes.instant(report.getProblem().getLastTime());
    Optional<Problem> known = problem(report.getProblem().getCause());
    if (known.isEmpty() || !ProtoTimes.instant(known.get().getLastTime()).isAfter(time))
      put(report);
  }

  boolean isBlockedByPull() {
    return status().getProblemReportsList().stream()
        .filter(report -> report.getProblem().getCause() == status().getBlockedBy())
        .anyMatch(report -> !report.getSeries().equals(status().getTaskId()));
  }

  /** Whether the task's final state is decided. Later problems must not replace its reason. */
  boolean hasFinalOutcome() {
    return TaskStates.isFinal(status().getState()) || TaskStates.isFinal(checkpoint.getOutcome());
  }

  private void put(ProblemReport report) {
    int at =
        Iterables.indexOf(
            status().getProblemReportsList(),
            known -> known.getProblem().getCause() == report.getProblem().getCause());
    if (at < 0) status().addProblemReports(report);
    else status().setProblemReports(at, report);
  }

  /** Marks the task as not blocked. Its problem reports stay as history. */
  void unblock() {
    status().setBlockedBy(CAUSE_UNSPECIFIED);
    clearNextAttemptTimes();
  }

  void clearEngineBlock() {
    if (status().getBlockedBy() == Cause.CAUSE_ENGINE_UNAVAILABLE && !isBlockedByPull()) unblock();
  }

  void clearNextAttemptTimes() {
    for (ProblemReport.Builder report : status().getProblemReportsBuilderList()) {
      report.getProblemBuilder().clearNextAttemptTime();
    }
  }

  TaskTransition act(ContainerAction action) {
    return new TaskTransition(checkpoint.build(), Optional.of(action), Optional.empty());
  }

  TaskTransition waitUntil(Instant time) {
    return new TaskTransition(checkpoint.build(), Optional.empty(), Optional.of(time));
  }

  TaskTransition idle() {
    return new TaskTransition(checkpoint.build(), Optional.empty(), Optional.empty());
  }

  private Optional<Problem> problem(Cause cause) {
    return status().getProblemReportsList().stream()
        .map(ProblemReport::getProblem)
        .filter(problem -> problem.getCause() == cause)
        .findFirst();
  }
}
