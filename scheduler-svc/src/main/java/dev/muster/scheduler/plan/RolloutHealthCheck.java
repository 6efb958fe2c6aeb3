package dev.muster.scheduler.plan;

import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Decides whether a rollout's new tasks have failed, or have passed the monitor period. */
final class RolloutHealthCheck {
  private final Proposal proposal;
  private final ServiceView service;
  private final UpdatePolicy policy;
  private final Duration monitor;

  RolloutHealthCheck(Proposal proposal, ServiceView service) {
    this.proposal = proposal;
    this.service = service;
    this.policy = service.policy();
    this.monitor = ProtoTimes.duration(policy.getMonitor());
  }

  /** The problem, if the task failed for good or before the end of its monitor period. */
  Optional<Problem> failure(TaskView task) {
    if (task.record().hasStuck()) return Optional.of(task.record().getStuck());
    TaskStatus status = task.status();
    boolean early =
        status.hasFirstFailureTime()
            && (!status.hasFirstRunningTime()
                || ProtoTimes.instant(status.getFirstFailureTime()).isBefore(monitorEnd(task)));
    if (task.state() == TASK_STATE_FAILED
        || (ServiceSpecs.isJob(service.spec()) ? service.jobKeepsFailing(task) : early)) {
      return status.getProblemReportsList().stream()
          .map(ProblemReport::getProblem)
          .max(
              comparing((Problem problem) -> !CauseMessages.isPullFailure(problem.getCause()))
                  .thenComparing(problem -> ProtoTimes.instant(problem.getLastTime())));
    }
    // Pausing would end the pull for good, although new credentials could still fix it.
    if (policy.getFailureAction() != FAILURE_ACTION_ROLLBACK) return Optional.empty();
    return task.blocker()
        .map(ProblemReport::getProblem)
        .filter(problem -> problem.getGivenUp() && CauseMessages.isPullFailure(problem.getCause()));
  }

  /** The time after which a failure of a started task no longer counts against the rollout. */
  Instant monitorEnd(TaskView task) {
    return ProtoTimes.instant(task.status().getFirstRunningTime()).plus(monitor);
  }

  /** Whether the task's current container has run for the monitor period, or the task completed. */
  boolean hasPassed(TaskView task) {
    return task.state() == TASK_STATE_COMPLETED
        || (task.running()
            && !ServiceSpecs.isJob(service.spec())
            && proposal.hasReached(task.since().plus(monitor)));
  }
}
