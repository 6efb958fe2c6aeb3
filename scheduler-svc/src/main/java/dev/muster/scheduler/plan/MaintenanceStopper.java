package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;

/** Stops, each in its turn, one service's tasks that cannot move off a node in maintenance. */
record MaintenanceStopper(Proposal proposal, ServiceView service, TaskRecordWriter taskWriter) {
  // A task that fits nowhere at first may fit once its partner has moved.
  private static final Duration PLACEMENT_TIME = Duration.ofSeconds(2);

  /** Returns whether any task was stopped. */
  boolean stopGlobalTasks(ServiceSlots slots) {
    if (!service.global()) return false;
    boolean stopped = false;
    for (TaskView task : proposal.view().replicasOf(service.name())) {
      if (task.active() && !slots.isSurplus(task)) stopped |= stopInTurn(task);
    }
    return stopped;
  }

  /** Stops the old task, if it is on a node in maintenance and its successor stays without one. */
  void stopUnmovable(TaskView old, TaskRecord successor) {
    ClusterView view = proposal.view();
    // After a change of leader, no node fits until it has reported.
    if (view.hasNode(old.nodeId(), NodeView::inMaintenance)
        && view.nodes().stream().allMatch(node -> node.down() || node.report() != null)
        && proposal.hasReached(ProtoTimes.instant(successor.getCreateTime()).plus(PLACEMENT_TIME)))
      stopInTurn(old);
  }

  @CanIgnoreReturnValue
  private boolean stopInTurn(TaskView task) {
    ClusterView view = proposal.view();
    NodeView node = view.node(task.nodeId()).filter(NodeView::inMaintenance).orElse(null);
    if (node == null
        || NodeMaintenance.obstacle(view, service, task).isPresent()
        || NodeMaintenance.mayFinish(service, task, node, proposal::hasReached)) return false;
    if (task.desired() == DESIRED_STATE_RUN
        && NodeMaintenance.leavesFirst(view, service, node, proposal::hasReached).isPresent())
      return false;
    proposal.relyOn(RecordKind.NODE, node.id());
    TaskRecord marked =
        task.record().toBuilder()
            .setStoppedForMaintenance(task.desired() == DESIRED_STATE_RUN)
            .build();
    taskWriter.stopForReplacement(
        new TaskView(marked, task.report()), NodeMaintenance.stopReason(node));
    return true;
  }
}
