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
import java.util.List;
import java.util.Optional;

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

  /**
   * Takes back the move of a partner, if other tasks have since taken the room that its followers
   * were to have. Returns whether any task was stopped.
   */
  boolean stopStrandingPartners(List<Slot> slots) {
    ClusterView view = proposal.view();
    if (Colocation.followers(view, service.name()).isEmpty()
        || view.nodes().stream().noneMatch(NodeView::inMaintenance)) return false;
    boolean stopped = false;
    for (Slot slot : slots) {
      TaskView task = slot.current().filter(TaskView::occupiesNode).orElse(null);
      if (task == null || NodeMaintenance.obstacle(view, service, task).isPresent()) continue;
      Optional<String> reason = taskWriter.strandsFollowers(task, slot);
      reason.ifPresent(why -> stop(task, /* awaitsNode= */ true, why));
      stopped |= reason.isPresent();
    }
    return stopped;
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
    stop(task, task.desired() == DESIRED_STATE_RUN, NodeMaintenance.stopReason(node));
    return true;
  }

  private void stop(TaskView task, boolean awaitsNode, String reason) {
    TaskRecord marked = task.record().toBuilder().setStoppedForMaintenance(awaitsNode).build();
    taskWriter.stopForReplacement(new TaskView(marked, task.report()), reason);
  }
}
