package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_CANCELLED;
import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.Cause.CAUSE_NODE_DOWN;
import static dev.muster.api.v1.Cause.CAUSE_NO_ADDRESS;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.model.status.GoalStatus.Standing;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/**
 * Decides what a blocked task means for a wait: keep waiting, or fail the goal.
 */
final class BlockedTaskCheck {
  private static final int CRASHES_TOLERATED = 4;
  // A health check has been retried already by the time that it counts as failed.
  private static final int UNHEALTHY_TOLERATED = 1;
  // A volume that was made a moment ago is in its node's next report.
  private static final Duration NEXT_REPORT = Duration.ofSeconds(2);

  private final ClusterView view;
  private final ServiceView service;
  private final ServiceProblems problems;
  private final boolean judged;
  private final Instant now;

  /**
   * Creates the check for one service.
   *
   * @param judged whether a guarded rollout is running. It evaluates its tasks by its own rules, and may yet roll back
   */
  BlockedTaskCheck(ClusterView view, ServiceView service, boolean judged, Instant now) {
    this.view = view;
    this.service = service;
    this.judged = judged;
    this.now = now;
    problems = new ServiceProblems(view, service);
  }

  Optional<GoalStatus> of(TaskView task) {
    return problems
        .blocker(task)
        .map(
            problem -> {
              Standing standing = standing(task, problem);
              String image = service.spec().getTemplate().getImage();
              String subject =
                  CauseMessages.ofPull(problem.getCause())
                      ? (standing == Standing.BLOCKED ? "waiting for " : "cannot pull ") + image
                      : service.name() + "." + task.slot() + (task.placed() ? "." + task.id() : "");
              return new GoalStatus(
                  standing,
                  standing == Standing.QUEUED
                      ? problem.getMessage()
                      : subject + ": " + CauseMessages.describe(problem));
            });
  }

  /**
   * Checks for ports that cannot be opened, and for a global service that fits no node.
   */
  Optional<GoalStatus> ofService(boolean anyRevision) {
    return problems.ofListeners().stream()
        .findFirst()
        .map(found -> new GoalStatus(Standing.FAILING, CauseMessages.describe(found.getProblem())))
        .or(
            () ->
                problems
                    .ofGlobal()
                    .filter(found -> !anyRevision)
                    .map(
                        found ->
                            new GoalStatus(
                                unplaced(), CauseMessages.describe(found.getProblem()))));
  }

  private Standing standing(TaskView task, Problem problem) {
    Cause cause = problem.getCause();
    if (CauseMessages.ofPull(cause)) {
      boolean rollsBack = judged && service.policy().getFailureAction() == FAILURE_ACTION_ROLLBACK;
      return problem.getGivenUp() && !rollsBack ? Standing.FAILING : Standing.BLOCKED;
    }
    if (cause == CAUSE_DEPENDENCY) return Standing.QUEUED;
    // If only the task still shows the cancellation, a deploy has just lifted it.
    if (cause == CAUSE_CANCELLED)
      return service.current().getCancellation().isEmpty() ? Standing.WORKING : Standing.FAILED;
    if (CauseMessages.ofPlacement(cause)) {
      boolean mayMend =
          now.isBefore(task.createTime().plus(NEXT_REPORT))
              || (cause == CAUSE_NO_ADDRESS && anyTaskLeaves());
      return mayMend ? Standing.WORKING : unplaced();
    }
    Optional<NodeView> node = view.node(task.nodeId());
    if (cause == CAUSE_NODE_DOWN)
      return node.filter(found -> !found.outOfReach()).isPresent()
          ? Standing.WORKING
          : Standing.UNKNOWN;
    if (node.filter(NodeView::ready).isEmpty()) return Standing.BLOCKED;
    if (judged) return Standing.WORKING;
    if (task.state() == TASK_STATE_FAILED
        || cause == CAUSE_START_FAILED
        || CauseMessages.ofPort(cause)) return Standing.FAILING;
    boolean crashed = problem.hasExitCode() || cause == CAUSE_UNHEALTHY;
    int tolerated = cause == CAUSE_UNHEALTHY ? UNHEALTHY_TOLERATED : CRASHES_TOLERATED;
    return crashed && (task.status().getFailures() > tolerated || service.jobKeepsFailing(task))
        ? Standing.CRASHING
        : Standing.WORKING;
  }

  /**
   * With no node that fits, waiting only helps if some node may soon become ready.
   */
  private Standing unplaced() {
    boolean asGoodAsItGets =
        view.nodes().stream().anyMatch(NodeView::ready)
            && view.nodes().stream().allMatch(node -> node.ready() || node.lost());
    return asGoodAsItGets ? Standing.FAILING : Standing.BLOCKED;
  }

  private boolean anyTaskLeaves() {
    return view.nodes().stream()
        .filter(NodeView::ready)
        .flatMap(node -> view.tasksOn(node.id()).stream())
        .anyMatch(TaskView::leaving);
  }
}
