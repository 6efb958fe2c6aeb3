package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_CANCELLED;
import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_MAINTENANCE;
import static dev.muster.api.v1.Cause.CAUSE_NODE_DOWN;
import static dev.muster.api.v1.Cause.CAUSE_NO_ADDRESS;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.model.status.ServiceCondition.Reason;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import java.time.Instant;
import java.util.Optional;

/** Judges what blocks one service's replicas: whether a wait should go on, or has failed. */
final class BlockedReplicaCheck {
  private final ClusterView view;
  private final ServiceView service;
  private final boolean anyRevision;
  private final Instant now;
  private final TaskFailureCheck health;

  /**
   * @param anyRevision whether the wait is for the service as it is, and not for one rollout
   */
  BlockedReplicaCheck(ClusterView view, ServiceView service, boolean anyRevision, Instant now) {
    this.view = view;
    this.service = service;
    this.anyRevision = anyRevision;
    this.now = now;
    health = new TaskFailureCheck(service);
  }

  ServiceCondition of(TaskView task, Problem problem) {
    Reason reason = reason(task, problem);
    String image = service.spec().getTemplate().getImage();
    String subject =
        switch (reason) {
          case AWAITING_DEPENDENCY -> "";
          case AWAITING_IMAGE -> "waiting for " + image + ": ";
          case PULL_FAILED -> "cannot pull " + image + ": ";
          default ->
              service.name() + "." + task.slot() + (task.placed() ? "." + task.id() : "") + ": ";
        };
    return reason.with(subject + CauseMessages.describe(problem));
  }

  private Reason reason(TaskView task, Problem problem) {
    Cause cause = problem.getCause();
    // A guarded rollout judges its tasks itself, and may yet roll back.
    boolean guarded = !anyRevision && service.inGuardedRollout(view);
    if (CauseMessages.isPullFailure(cause)) {
      boolean rollsBack = !anyRevision && service.mayRollBack(view);
      return problem.getGivenUp() && !rollsBack ? Reason.PULL_FAILED : Reason.AWAITING_IMAGE;
    }
    if (cause == CAUSE_DEPENDENCY) return Reason.AWAITING_DEPENDENCY;
    // If only the task still shows the cancellation, a deploy has just lifted it.
    if (cause == CAUSE_CANCELLED)
      return service.current().getCancellation().isEmpty() ? Reason.SCHEDULING : Reason.CANCELLED;
    if (CauseMessages.isPlacementFailure(cause)) {
      boolean mayResolve =
          now.isBefore(task.createTime().plus(FailureThresholds.GRACE_PERIOD))
              || (cause == CAUSE_NO_ADDRESS && anyTaskLeaves());
      return mayResolve ? Reason.SCHEDULING : unplacedReason(cause);
    }
    Optional<NodeView> node = view.node(task.nodeId());
    if (cause == CAUSE_NODE_DOWN)
      return node.filter(found -> !found.unreachable()).isPresent()
          ? Reason.AWAITING_AGENT
          : Reason.NODE_SILENT;
    if (node.filter(NodeView::ready).isEmpty()) return Reason.AWAITING_NODE;
    if (guarded) return Reason.RETRYING;
    if (CauseMessages.isPortFailure(cause)) return Reason.PORT_UNAVAILABLE;
    if (task.state() == TASK_STATE_FAILED || cause == CAUSE_START_FAILED) return Reason.TASK_FAILED;
    if (task.record().getHeldBy() == CAUSE_HOOK_FAILED) return Reason.TASK_FAILED;
    return health.keepsCrashing(task, problem) ? Reason.CRASH_LOOP : Reason.RETRYING;
  }

  /** With no node that fits, waiting only helps if some node may soon become ready. */
  Reason unplacedReason(Cause cause) {
    if (cause == CAUSE_MAINTENANCE) return Reason.AWAITING_NODE;
    boolean noMoreNodesExpected =
        view.nodes().stream().anyMatch(NodeView::ready)
            && view.nodes().stream().allMatch(node -> node.ready() || node.lost());
    return noMoreNodesExpected ? Reason.UNSCHEDULABLE : Reason.AWAITING_NODE;
  }

  private boolean anyTaskLeaves() {
    return view.nodes().stream()
        .filter(NodeView::ready)
        .flatMap(node -> view.tasksOn(node.id()).stream())
        .anyMatch(TaskView::leaving);
  }
}
