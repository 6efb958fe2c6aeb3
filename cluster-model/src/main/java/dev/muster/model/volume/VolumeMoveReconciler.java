package dev.muster.model.volume;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.EventKind.EVENT_KIND_VOLUME;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_COPYING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_DONE;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_FAILED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_RECOPYING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_STOPPING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_SYNCING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_VERIFYING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_WAITING;

import dev.muster.api.v1.MovedSlot;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.VolumeMove;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.Runs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Takes moves of volumes from stage to stage. The leader's gateway commits these decisions, and has
 * the agents do each stage's work. The slots' claims change only in the last step, so a move that
 * ends anywhere else leaves them on the source, whose volumes it never writes.
 */
public final class VolumeMoveReconciler {
  static final String ENDED_BY_RESTORE = "the cluster was restored from a backup";

  private static final Duration STALL_LIMIT = Duration.ofMinutes(2);
  private static final int MAX_INTERRUPTIONS = 5;

  /** How the agents' work for one stage has ended. */
  public enum StepOutcome {
    SUCCEEDED,
    /** An agent refused or failed, or the copy differs. */
    FAILED,
    /** A node was lost on the way, which says nothing about the data. */
    INTERRUPTED
  }

  private final Proposal proposal;
  private final ClusterView view;
  private final VolumeMove move;

  private VolumeMoveReconciler(Proposal proposal, VolumeMove move) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.move = move;
  }

  /** Takes the steps that need no agent, and ends the moves that cannot go on. */
  public static void decide(Proposal proposal) {
    VolumeTombstones.recover(proposal);
    for (VolumeMove move : VolumesView.of(proposal).activeMoves())
      new VolumeMoveReconciler(proposal, move).advance();
  }

  /** Whether the agents can do the work of the move's stage now. */
  public static boolean isWorkable(ClusterView view, VolumeMove move) {
    return VolumeMoves.needsAgents(move)
        && view.hasNode(move.getSourceId(), NodeView::ready)
        && view.hasNode(move.getTargetId(), NodeView::ready);
  }

  /**
   * Records the end of the work that began with this state of the move, unless that has gone on.
   */
  public static void recordStep(
      Proposal proposal, VolumeMove begun, StepOutcome outcome, String message) {
    stillAt(proposal, begun)
        .ifPresent(move -> new VolumeMoveReconciler(proposal, move).stepEnded(outcome, message));
  }

  public static void recordProgress(Proposal proposal, VolumeMove begun, long bytes) {
    stillAt(proposal, begun)
        .ifPresent(move -> save(proposal, move.toBuilder().setCopiedBytes(bytes)));
  }

  /** After a restore. The nodes may have gone further than the backup knows. */
  public static void failAll(Proposal proposal) {
    for (VolumeMove move : VolumesView.of(proposal).activeMoves())
      end(proposal, move, VOLUME_MOVE_STAGE_FAILED, ENDED_BY_RESTORE);
  }

  private static Optional<VolumeMove> stillAt(Proposal proposal, VolumeMove begun) {
    return VolumesView.of(proposal)
        .move(begun.getId())
        .filter(
            move ->
                move.getStage() == begun.getStage() && move.getRecopied() == begun.getRecopied());
  }

  private void advance() {
    if (failIfImpossible()) return;
    Optional<NodeView> absent =
        Stream.of(source(), target()).filter(node -> !node.ready()).findFirst();
    if (absent.isPresent()) {
      String reason = absent.get().name() + ": " + absent.get().notReadyReason();
      if (!move.hasStallTime())
        save(proposal, move.toBuilder().setStallTime(proposal.timestamp()).setMessage(reason));
      else if (proposal.hasReached(ProtoTimes.instant(move.getStallTime()).plus(STALL_LIMIT)))
        fail(reason);
    } else if (move.hasStallTime()) {
      save(proposal, move.toBuilder().clearStallTime().clearMessage());
    } else if (move.getStage() == VOLUME_MOVE_STAGE_WAITING) {
      Optional<String> awaited = awaited();
      if (awaited.isEmpty()) enter(VOLUME_MOVE_STAGE_STOPPING, "");
      else if (!awaited.get().equals(move.getMessage()))
        save(proposal, move.toBuilder().setMessage(awaited.get()));
    } else if (move.getStage() == VOLUME_MOVE_STAGE_STOPPING && startedTasks().isEmpty()) {
      enter(VOLUME_MOVE_STAGE_SYNCING, "");
    }
  }

  private void stepEnded(StepOutcome outcome, String message) {
    if (failIfImpossible()) return;
    VolumeMoveStage stage = move.getStage();
    if (outcome == StepOutcome.INTERRUPTED) {
      if (move.getInterruptions() >= MAX_INTERRUPTIONS)
        fail("it was interrupted again and again: " + message);
      else
        save(
            proposal,
            move.toBuilder().setInterruptions(move.getInterruptions() + 1).clearCopiedBytes());
    } else if (outcome == StepOutcome.FAILED) {
      // A copy of the changes can miss one, so the whole copy gets a chance too.
      boolean mayRecopy =
          !move.getRecopied()
              && (stage == VOLUME_MOVE_STAGE_SYNCING || stage == VOLUME_MOVE_STAGE_VERIFYING);
      if (mayRecopy) enter(VOLUME_MOVE_STAGE_RECOPYING, message);
      else fail(message);
    } else if (stage == VOLUME_MOVE_STAGE_COPYING) {
      enter(VOLUME_MOVE_STAGE_WAITING, "");
    } else if (stage == VOLUME_MOVE_STAGE_VERIFYING) {
      beginInstall();
    } else if (stage == VOLUME_MOVE_STAGE_INSTALLING) {
      switchToTarget(message);
    } else {
      enter(VOLUME_MOVE_STAGE_VERIFYING, "");
    }
  }

  private boolean failIfImpossible() {
    Optional<String> obstacle =
        nodeObstacle().or(this::changedService).or(this::volumeObstacle).or(this::taskObstacle);
    obstacle.ifPresent(this::fail);
    return obstacle.isPresent();
  }

  private Optional<String> nodeObstacle() {
    for (String id : List.of(move.getSourceId(), move.getTargetId())) {
      if (view.node(id).isEmpty()) return Optional.of(view.nodeName(id) + " was removed");
      if (view.hasNode(id, NodeView::lost)) return Optional.of(view.nodeName(id) + " was lost");
    }
    // A maintenance of the source waits for the move instead.
    return target().inMaintenance()
        ? Optional.of(move.getTarget() + " went into maintenance")
        : Optional.empty();
  }

  private Optional<String> changedService() {
    for (String name : VolumeMoves.services(move)) {
      if (!view.hasService(name, service -> VolumeMoves.isUnchanged(move, service)))
        return Optional.of(name + " was updated, restarted or removed meanwhile");
      Optional<String> rejection =
          new NodeFilter(proposal.service(name)).rejectionReason(target().record());
      if (rejection.isPresent())
        return rejection.map(
            reason -> move.getTarget() + " no longer fits " + name + ": " + reason);
    }
    return Optional.empty();
  }

  private Optional<String> volumeObstacle() {
    return move.getVolumesList().stream()
        .flatMap(
            volume ->
                VolumeMoveObstacles.otherUser(view, move.getSlotsList(), volume, source())
                    .or(
                        () ->
                            VolumeMoveObstacles.targetConflict(
                                    view, move.getSlotsList(), volume, target())
                                .map(conflict -> move.getTarget() + ": " + conflict))
                    .stream())
        .findFirst();
  }

  private Optional<String> taskObstacle() {
    for (TaskView task : tasks()) {
      if (task.active() && task.record().getVolumeMove().equals(move.getId())) {
        if (!task.placed()) return Optional.of(task.record().getReason());
        Optional<Problem> givenUp =
            task.blocker().map(ProblemReport::getProblem).filter(Problem::getGivenUp);
        if (givenUp.isPresent())
          return givenUp.map(problem -> move.getTarget() + ": " + CauseMessages.describe(problem));
      } else if (task.occupiesNode()
          && task.nodeId().equals(move.getSourceId())
          && !move.getVolumesList().containsAll(task.status().getUnnamedVolumesMap().values())) {
        return Optional.of(
            task.name() + " has unnamed volumes that were not known when the move began");
      }
    }
    return Optional.empty();
  }

  /** What must happen before the tasks are stopped, so that they are down as briefly as can be. */
  private Optional<String> awaited() {
    Optional<TaskView> run = startedTasks().stream().filter(TaskView::isRun).findFirst();
    if (run.isPresent()) return Optional.of(run.get().name() + " must end first");
    for (MovedSlot slot : move.getSlotsList()) {
      ServiceView service = proposal.service(slot.getService());
      List<TaskView> own =
          view.replicasOf(service.name()).stream()
              .filter(task -> task.slot() == slot.getSlot() && task.wanted())
              .toList();
      boolean needsTask =
          ServiceSlots.of(view, service).wanted().contains(slot.getSlot())
              && own.stream().noneMatch(TaskView::finished);
      if (needsTask
          && own.stream()
              .noneMatch(
                  task ->
                      task.record().getVolumeMove().equals(move.getId())
                          && task.state() == TASK_STATE_PREPARED))
        return Optional.of(
            move.getTarget() + " does not have the image of " + service.name() + " yet");
    }
    if (tasks().stream()
        .filter(task -> task.active() && task.isPreStart())
        .filter(task -> task.record().getVolumeMove().equals(move.getId()))
        .anyMatch(task -> task.state() != TASK_STATE_PREPARED))
      return Optional.of(move.getTarget() + " does not have the images of pre_start yet");
    return VolumesView.of(proposal).record().getMovesList().stream()
        .filter(
            other -> !Collections.disjoint(VolumeMoves.services(other), VolumeMoves.services(move)))
        .filter(other -> VolumeMoves.holdsTasks(other) || isStartingAfter(other))
        .findFirst()
        .map(other -> "another slot of its service is moving");
  }

  private boolean isStartingAfter(VolumeMove other) {
    // A slot that a maintenance holds starts only after it, and that may be waiting for this move.
    return other.getStage() == VOLUME_MOVE_STAGE_DONE
        && !view.hasNode(other.getTargetId(), NodeView::inMaintenance)
        && ProtoTimes.instant(other.getUpdateTime())
            .isAfter(ProtoTimes.instant(move.getStartTime()))
        && new VolumeMoveReconciler(proposal, other)
            .tasks().stream().anyMatch(task -> !task.isRun() && task.active() && !task.running());
  }

  /** Until the switch, what the target has under these names must not be used. */
  private void beginInstall() {
    for (SlotVolumes.Claim claim : SlotVolumes.claimsOn(view, target())) {
      if (move.getVolumesList().contains(claim.volume()) && !claim.current())
        DataClaims.forget(proposal, claim.source(), claim.stored());
    }
    move.getVolumesList()
        .forEach(
            volume ->
                VolumesView.markStale(
                    proposal,
                    volume,
                    move.getTargetId(),
                    "left by an unfinished move from " + move.getSource()));
    enter(VOLUME_MOVE_STAGE_INSTALLING, "");
  }

  private void switchToTarget(String note) {
    if (!startedTasks().isEmpty()) {
      fail(startedTasks().get(0).name() + " has started meanwhile");
      return;
    }
    for (SlotVolumes.Claim claim : SlotVolumes.claimsOn(view, source())) {
      if (!move.getVolumesList().contains(claim.volume())) continue;
      DataClaims.relocate(proposal, claim.source(), claim.stored(), move.getTargetId());
      MovedClaims.record(proposal, claim, move);
    }
    for (String volume : move.getVolumesList()) {
      VolumesView.clearStale(proposal, volume, move.getTargetId());
      VolumesView.markStale(proposal, volume, move.getSourceId(), "moved to " + move.getTarget());
    }
    tasks().stream().filter(TaskView::wanted).forEach(this::release);
    end(proposal, move, VOLUME_MOVE_STAGE_DONE, note);
  }

  private void release(TaskView task) {
    TaskRecord.Builder next = task.record().toBuilder();
    if (task.finished()) {
      proposal.put(RecordKind.TASK, next.setDataMoved(true).build());
    } else if (next.getVolumeMove().equals(move.getId())) {
      next.addAllData(
          TaskTemplates.writableSources(proposal.service(task.service()).spec().getTemplate()));
      proposal.put(RecordKind.TASK, next.clearVolumeMove().clearReturning().build());
    } else if (task.isRun() && task.placed()) {
      Runs.stop(proposal, task, "its data was moved before it started");
    } else if (task.placed()) {
      proposal.put(
          RecordKind.TASK,
          task.withDesired(DESIRED_STATE_STOP, "its data was moved", proposal.timestamp()).build());
    }
  }

  private List<TaskView> tasks() {
    return VolumeMoves.services(move).stream()
        .flatMap(service -> view.tasksOf(service).stream())
        .filter(task -> VolumeMoves.includes(move, task.service(), task.slot()))
        .toList();
  }

  /** The slots' tasks that may have a container on the source. */
  private List<TaskView> startedTasks() {
    return tasks().stream()
        .filter(task -> task.occupiesNode() && task.desired() != DESIRED_STATE_PREPARE)
        .filter(task -> task.nodeId().equals(move.getSourceId()))
        .toList();
  }

  private NodeView source() {
    return view.node(move.getSourceId()).orElseThrow();
  }

  private NodeView target() {
    return view.node(move.getTargetId()).orElseThrow();
  }

  private void enter(VolumeMoveStage stage, String message) {
    VolumeMove.Builder next =
        move.toBuilder().setStage(stage).setMessage(message).clearCopiedBytes();
    if (stage == VOLUME_MOVE_STAGE_RECOPYING) {
      next.setRecopied(true);
      recordEvents(proposal, move, "move-recopying", message);
    }
    save(proposal, next);
  }

  private void fail(String reason) {
    end(proposal, move, VOLUME_MOVE_STAGE_FAILED, reason);
  }

  static void end(Proposal proposal, VolumeMove move, VolumeMoveStage stage, String message) {
    VolumeMove.Builder ended =
        move.toBuilder().setStage(stage).setMessage(message).clearStallTime().clearCopiedBytes();
    save(proposal, ended);
    String action =
        stage == VOLUME_MOVE_STAGE_DONE
            ? "moved"
            : stage == VOLUME_MOVE_STAGE_FAILED ? "move-failed" : "move-cancelled";
    recordEvents(proposal, move, action, VolumeMoves.describe(ended.build()));
  }

  static void recordEvents(Proposal proposal, VolumeMove move, String action, String message) {
    for (String service : VolumeMoves.services(move))
      proposal.record(
          EventBuilders.about(proposal.view(), service, EVENT_KIND_VOLUME, action, message)
              .setNode(move.getSource()));
  }

  private static void save(Proposal proposal, VolumeMove.Builder changed) {
    VolumeMove stored = VolumesView.of(proposal).move(changed.getId()).orElseThrow();
    VolumesView.edit(
        proposal,
        record ->
            record.setMoves(
                record.getMovesList().indexOf(stored),
                changed.setUpdateTime(proposal.timestamp())));
  }
}
