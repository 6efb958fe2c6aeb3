package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.ProblemReport;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Distinguishes a task that fails because of its node from a task that would fail anywhere. */
final class NodeLocalFailures {
  private static final int FAILURE_THRESHOLD = 3;
  // Another replica must have run this long, since a failing container also runs briefly.
  private static final Duration MIN_HEALTHY_TIME = Duration.ofSeconds(2);

  private final Proposal proposal;
  private final List<Slot> slots;

  NodeLocalFailures(Proposal proposal, List<Slot> slots) {
    this.proposal = proposal;
    this.slots = slots;
  }

  boolean isNodeLocal(TaskView task) {
    Optional<Problem> blocker = task.blocker().map(ProblemReport::getProblem);
    if (blocker.isEmpty() || task.finished()) return false;
    Cause cause = blocker.get().getCause();
    if ((CauseMessages.isPullFailure(cause)
            ? blocker.get().getCount()
            : task.status().getFailures())
        < FAILURE_THRESHOLD) return false;
    if (cause == CAUSE_DISK_FULL || cause == CAUSE_PORT_IN_USE) return true;
    List<TaskView> healthy =
        slots.stream()
            .flatMap(slot -> slot.current().stream())
            .filter(other -> other.running() && other.status().getFailures() == 0)
            .toList();
    return healthy.stream().noneMatch(other -> other.nodeId().equals(task.nodeId()))
        && healthy.stream()
            .anyMatch(other -> proposal.hasReached(other.since().plus(MIN_HEALTHY_TIME)));
  }
}
