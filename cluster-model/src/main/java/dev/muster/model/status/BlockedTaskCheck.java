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
import dev.muster.model.status.GoalStatus.State;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Decides what a blocked task means for a wait: keep waiting, or fail the goal. */
final class BlockedTaskCheck {
  private static final int CRASHES_TOLERATED = 4;
  // A health check has been retried already by the time that it counts as failed.
  private static final int UNHEALTHY_TOLERATED = 1;
  // A volume that was made a moment ago is in its node's next report.
  private static final Duration REPORT_DELAY = Duration.ofSeconds(2);

  private final ClusterView view;
  private final ServiceView service;
  private final ServiceProblems problems;
  private final boolean rolloutGuarded;
  private final Instant now;

  /**
   * Creates the check for one service.
   *
   * @param rolloutGuarded whether a guarded rollout is running. It evaluates its tasks by its own
   *     rules, and may yet roll back
   */
  BlockedTaskCheck(ClusterView view, ServiceView service, boolean rolloutGuarded, Instant now) {
    this.view = view;
    this.service = service;
    this.rolloutGuarded = rolloutGuarded;
    this.now = now;
    problems = new ServiceProblems(view, service);
  }

  Optional<GoalStatus> checkTask(TaskView task) {
    return problems
        .blocker(task)
        .map(
            problem -> {
              State goalState = goalState(task, problem);
              String image = service.spec().getTemplate().getImage();
              String subject =
                  CauseMessages.isPullFailure(problem.getCause())
                      ? (goalState == State.BLOCKED ? "waiting for " : "cannot pull ") + image
                      : service.name() + "." + task.slot() + (task.placed() ? "." + task.id() : "");
              return new GoalStatus(
                  goalState,
                  goalState == State.QUEUED
                      ? problem.getMessage()
                      : subject + ": " + CauseMessages.describe(problem));
            });
  }

  /** Checks for ports that cannot be opened, and for a global service that fits no node. */
  Optional<GoalStatus> checkService(boolean anyRevision) {
    return problems.listenerProblems().stream()
        .findFirst()
        .map(found -> new GoalStatus(State.FAILING, CauseMessages.describe(found.getProblem())))
        .or(
            () ->
                problems
                    .globalPlacementProblem()
                    .filter(found -> !anyRevision)
                    .map(
                        found ->
                            new GoalStatus(
                                stateWhenUnplaced(), CauseMessages.describe(found.getProblem()))));
  }

  private State goalState(TaskView task, Problem problem) {
    Cause cause = problem.getCause();
    if (CauseMessages.isPullFailure(cause)) {
      boolean rollsBack =
          rolloutGuarded && service.policy().getFailureAction() == FAILURE_ACTION_ROLLBACK;
      return problem.getGivenUp() && !rollsBack ? State.FAILING : State.BLOCKED;
    }
    if (cause == CAUSE_DEPENDENCY) return State.QUEUED;
    // If only the task still shows the cancellation, a deploy has just lifted it.
    if (cause == CAUSE_CANCELLED)
      return service.current().getCancellation().isEmpty() ? State.WORKING : State.FAILED;
    if (CauseMessages.isPlacementFailure(cause)) {
      boolean mayResolve =
          now.isBefore(task.createTime().plus(REPORT_DELAY))
              || (cause == CAUSE_NO_ADDRESS && anyTaskLeaves());
      return mayResolve ? State.WORKING : stateWhenUnplaced();
    }
    Optional<NodeView> node = view.node(task.nodeId());
    if (cause == CAUSE_NODE_DOWN)
      return node.filter(found -> !found.unreachable()).isPresent() ? State.WORKING : State.UNKNOWN;
    if (node.filter(NodeView::ready).isEmpty()) return State.BLOCKED;
    if (rolloutGuarded) return State.WORKING;
    if (task.state() == TASK_STATE_FAILED
        || cause == CAUSE_START_FAILED
        || CauseMessages.isPortFailure(cause)) return State.FAILING;
    boolean crashed = problem.hasExitCode() || cause == CAUSE_UNHEALTHY;
    int tolerated = cause == CAUSE_UNHEALTHY ? UNHEALTHY_TOLERATED : CRASHES_TOLERATED;
    return crashed && (task.status().getFailures() > tolerated || service.jobKeepsFailing(task))
        ? State.CRASHING
        : State.WORKING;
  }

  /** With no node that fits, waiting only helps if some node may soon become ready. */
  private State stateWhenUnplaced() {
    boolean noMoreNodesExpected =
        view.nodes().stream().anyMatch(NodeView::ready)
            && view.nodes().stream().allMatch(node -> node.ready() || node.lost());
    return noMoreNodesExpected ? State.FAILING : State.BLOCKED;
  }

  private boolean anyTaskLeaves() {
    return view.nodes().stream()
        .filter(NodeView::ready)
        .flatMap(node -> view.tasksOn(node.id()).stream())
        .anyMatch(TaskView::leaving);
  }
}
