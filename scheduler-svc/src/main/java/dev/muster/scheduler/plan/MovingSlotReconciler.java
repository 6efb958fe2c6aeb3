package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;

import dev.muster.api.v1.VolumeMove;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.model.volume.VolumesView;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Optional;

/**
 * Decides for a slot whose volumes are being moved. Its next task waits on the target, where it
 * pulls its image and holds its place. The move's last step makes that an ordinary task.
 */
record MovingSlotReconciler(
    Proposal proposal, ServiceView service, TaskRecordWriter taskWriter, PreStartGate preStart) {
  /** Returns false if no move concerns the slot. */
  boolean decide(Slot slot) {
    Optional<VolumeMove> move =
        VolumesView.of(proposal.view()).activeMove(service.name(), slot.number());
    String id = move.map(VolumeMove::getId).orElse("");
    List<TaskView> leftovers =
        slot.tasks().stream()
            .filter(task -> task.wanted() && !task.record().getVolumeMove().isEmpty())
            .filter(task -> !task.record().getVolumeMove().equals(id))
            .toList();
    if (move.isEmpty() && leftovers.isEmpty()) return false;
    proposal.relyOn(RecordKind.VOLUMES, "");
    if (!leftovers.isEmpty()) returnToSource(slot, leftovers);
    else if (VolumeMoves.isUnchanged(move.orElseThrow(), service)) follow(slot, move.orElseThrow());
    return true;
  }

  private void returnToSource(Slot slot, List<TaskView> leftovers) {
    leftovers.forEach(task -> taskWriter.stopUnstarted(task, "the move of its data has ended"));
    boolean stoppedByMove = leftovers.stream().anyMatch(task -> task.record().getReturning());
    if (stoppedByMove
        && slot.tasks().stream().noneMatch(task -> task.wanted() && !leftovers.contains(task)))
      taskWriter.save(
          taskWriter.place(taskWriter.newTask(slot).toBuilder().setReturning(true).build(), slot));
  }

  private void follow(Slot slot, VolumeMove move) {
    String reason = "moving " + VolumeMoves.route(move);
    boolean holds = VolumeMoves.holdsTasks(move);
    // Stopping the replica that a step runs for would stop that step half way.
    if (!holds && hasStepUnderWay(slot)) return;
    boolean ended = slot.tasks().stream().anyMatch(task -> task.wanted() && task.finished());
    Optional<TaskRecord> waiting = Optional.empty();
    for (TaskView task : slot.tasks()) {
      if (!task.active()) continue;
      if (!ended && task.record().getVolumeMove().equals(move.getId()))
        waiting = Optional.of(task.record());
      else if (task.desired() == DESIRED_STATE_PREPARE) taskWriter.stopUnstarted(task, reason);
      else if (holds) taskWriter.stop(task, reason);
    }
    // An unplaced task ends the move, which a node that is briefly away must not do.
    if (ended
        || (waiting.isEmpty() && !proposal.view().hasNode(move.getTargetId(), NodeView::ready)))
      return;
    TaskRecord next =
        waiting.orElseGet(
            () ->
                taskWriter.newTask(slot).toBuilder()
                    .clearData()
                    .setVolumeMove(move.getId())
                    .build());
    next = taskWriter.place(next.toBuilder().setReturning(holds).build(), slot);
    if (next.getNodeId().isEmpty()) {
      taskWriter.save(next);
      return;
    }
    taskWriter.block(next, new TaskStartBlocker(CAUSE_UNSPECIFIED, reason, ""));
    preStart.prepareOwnSteps(next);
  }

  private boolean hasStepUnderWay(Slot slot) {
    return PreStartRuns.of(proposal.view(), service.name())
        .anyMatch(
            run ->
                run.slot() == slot.number()
                    && run.active()
                    && run.desired() != DESIRED_STATE_PREPARE);
  }
}
