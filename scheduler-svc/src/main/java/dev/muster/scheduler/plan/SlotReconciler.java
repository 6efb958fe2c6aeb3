package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_STARTING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.HandoverSlot;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.Handovers;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.TaskFailureCheck;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Decides the next step for each slot of one service: create, start, replace or move its task. */
final class SlotReconciler {
  private static final String REPLACED = "it was replaced";

  private final ClusterView view;
  private final ServiceView service;
  private final List<Slot> slots;
  private final RolloutProgress progress;
  private final TaskRecordWriter taskWriter;
  private final TaskFailureCheck health;
  private final Proposal proposal;
  private final Set<String> awaitedTaskIds;
  private final JobConcurrencyLimit concurrency;
  private final PreStartGate preStart;
  private boolean anySlotDown;

  SlotReconciler(
      Proposal proposal,
      ServiceView service,
      List<Slot> slots,
      RolloutProgress progress,
      TaskRecordWriter taskWriter) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.slots = slots;
    this.progress = progress;
    this.taskWriter = taskWriter;
    health = ServiceStatus.of(view, service).taskHealth();
    concurrency = new JobConcurrencyLimit(view, service);
    preStart = new PreStartGate(proposal, service, progress.preStart(), taskWriter);
    Set<String> awaitedServices = new HashSet<>(Set.of(service.name()));
    service.spec().getDependenciesList().forEach(other -> awaitedServices.add(other.getService()));
    awaitedTaskIds =
        awaitedServices.stream()
            .flatMap(name -> view.blockedTasksOf(name).stream())
            .map(TaskView::record)
            .filter(task -> !task.hasRun())
            .map(TaskRecord::getAwaitedTask)
            .collect(toSet());
    anySlotDown = slots.stream().anyMatch(Slot::isBetweenTasks);
  }

  void decide() {
    // Slots that are serving go first, so that an empty slot cannot take their host ports.
    for (Slot slot : slots.stream().sorted(comparing(slot -> slot.oldTask().isEmpty())).toList()) {
      if (taskWriter.batchHasRoom()) decide(slot);
    }
  }

  private void decide(Slot slot) {
    if (new MovingSlotReconciler(proposal, service, taskWriter, preStart).decide(slot)) return;
    UnnamedVolumeClaims.update(proposal, service, slot);
    Optional<HandoverSlot> completedInSwarm =
        Handovers.slot(service, slot.number()).filter(HandoverSlot::getCompleted);
    if (!slot.redundantTasks().isEmpty()) {
      // The slot is reconciled again once these tasks count as leaving.
      slot.redundantTasks().forEach(task -> taskWriter.stopForReplacement(task, REPLACED));
    } else if (slot.current().isEmpty()
        && service.rollingBack()
        && service.current().containsCompletedSlots(slot.number())) {
      taskWriter.keepCompleted(
          slot,
          service.current().getCompletedSlotsOrThrow(slot.number()),
          "it completed in revision "
              + service.current().getRollback().getToRevision()
              + ", and a rollback does not run it again");
    } else if (slot.current().isEmpty() && completedInSwarm.isPresent()) {
      taskWriter.keepCompleted(
          slot,
          completedInSwarm.get().getNodeId(),
          "it completed in Swarm, and an import does not run it again");
    } else if (slot.displaced().isPresent()) {
      move(slot, slot.displaced().get());
    } else if (slot.oldTask().isEmpty()) {
      if (slot.current().isPresent() || concurrency.admit(slot)) fill(slot);
    } else if (slot.current().isPresent()) {
      replace(slot, slot.oldTask().get(), slot.current().get());
    } else if (!progress.paused()) {
      prepare(slot, taskWriter.newTask(slot));
    }
  }

  private void fill(Slot slot) {
    Optional<TaskView> started = slot.started();
    started
        .filter(task -> task.status().getAttempts() > 0 && !task.record().getDataMoved())
        .ifPresent(task -> DataClaims.confirm(proposal, service, task.record()));
    if (started.isEmpty()) start(slot, successor(slot));
    else if (!progress.monitoring() && failsOnlyOnItsNode(started.get()))
      tryElsewhere(slot, started.get());
  }

  private boolean failsOnlyOnItsNode(TaskView task) {
    Stream<TaskView> replicas = slots.stream().flatMap(slot -> slot.current().stream());
    return PreStartRuns.failedOwnStep(view, task)
        .filter(run -> PreStartRuns.mayRetry(service, run))
        .map(run -> health.stepFailsOnlyOnItsNode(run, replicas, proposal::hasReached))
        .orElseGet(() -> health.failsOnlyOnItsNode(task, replicas, proposal::hasReached));
  }

  /** Returns false if no other node fits. */
  @CanIgnoreReturnValue
  private boolean tryElsewhere(Slot slot, TaskView failing) {
    TaskRecord next =
        taskWriter.newTask(slot).toBuilder()
            .addAllAvoidedNodes(failing.record().getAvoidedNodesList())
            .addAvoidedNodes(failing.nodeId())
            .build();
    if (taskWriter
        .bestNode(next, slot)
        .filter(node -> !next.getAvoidedNodesList().contains(node.id()))
        .isEmpty()) return false;
    taskWriter.stopForReplacement(failing, "it failed only on " + view.nodeName(failing.nodeId()));
    taskWriter.save(taskWriter.place(next, slot));
    return true;
  }

  private void replace(Slot slot, TaskView oldTask, TaskView successor) {
    boolean failed = progress.failed().contains(successor.id());
    if (progress.paused() && (failed || !successor.running())) {
      taskWriter.stopForReplacement(successor, "the rollout was paused");
    } else if (successor.desired() == DESIRED_STATE_RUN) {
      if (successor.running() || successor.finished() || failed)
        taskWriter.stopForReplacement(oldTask, REPLACED);
    } else if (awaitedTaskIds.contains(oldTask.id()) && successor.state() == TASK_STATE_PREPARED) {
      // The old task holds something that the rollout is waiting for, so its turn would never come.
      taskWriter.stopForReplacement(oldTask, REPLACED);
    } else if (!progress.batch().contains(slot.number())
        || successor.state() != TASK_STATE_PREPARED) {
      prepare(slot, successor.record());
    } else {
      // The old task serves until the steps have succeeded, unless they need its data.
      preStart
          .advance(slot, successor.record())
          .ifPresentOrElse(
              reason -> taskWriter.block(successor.record(), reason),
              () -> swap(slot, oldTask, successor));
    }
  }

  private void swap(Slot slot, TaskView oldTask, TaskView successor) {
    if (progress.startFirst()
        && taskWriter.conflictingResource(oldTask, successor.record()).isEmpty()) {
      start(slot, successor.record());
    } else {
      taskWriter.stopForReplacement(oldTask, REPLACED);
    }
  }

  /**
   * Moves a slot to another node. The old task stays wanted until its successor runs, so it is
   * adopted again if its node returns first.
   */
  private void move(Slot slot, Slot.Displaced displaced) {
    TaskView old = displaced.task();
    Optional<TaskView> started = slot.started();
    if (started.isPresent()) {
      // A task that is down anyway must not hold up a reboot.
      boolean dispensable =
          old.state() == TASK_STATE_WAITING
              && old.status().getFailures() > 0
              && view.hasNode(old.nodeId(), NodeView::inMaintenance);
      if (started.get().running() || started.get().state() == TASK_STATE_COMPLETED || dispensable)
        taskWriter.stopForReplacement(old, displaced.eviction().reason());
      return;
    }
    TaskRecord next = taskWriter.place(successor(slot), slot);
    boolean soleWriter = DataClaims.isSoleWriter(service.spec(), old.record());
    boolean mayOverlap =
        !soleWriter
            && (displaced.eviction().unreachable()
                || (!ServiceSpecs.stopsBeforeMoving(service.spec())
                    && (next.getNodeId().isEmpty()
                        || taskWriter.conflictingResource(old, next).isEmpty())));
    if (next.getNodeId().isEmpty() && !old.record().getMoveTo().isEmpty()) {
      taskWriter.save(old.record().toBuilder().clearMoveTo().build());
    } else if (next.getNodeId().isEmpty()) {
      taskWriter.save(next);
      new MaintenanceStopper(proposal, service, taskWriter).stopUnmovable(old, next);
    } else if (mayOverlap) {
      start(slot, next);
    } else if (displaced.eviction().unreachable()) {
      taskWriter.block(next, TaskStartBlocker.forWriter(view, old, next));
    } else if (!anySlotDown && slot.isPrepared()) {
      anySlotDown = true;
      taskWriter.stopForReplacement(old, displaced.eviction().reason());
    } else {
      taskWriter.block(next, TaskStartBlocker.untilStopped(old.record()));
    }
  }

  private TaskRecord successor(Slot slot) {
    return slot.current().map(TaskView::record).orElseGet(() -> taskWriter.newTask(slot));
  }

  /** Places the task so that it pulls its image ahead of its turn. */
  private void prepare(Slot slot, TaskRecord unplaced) {
    TaskRecord task = taskWriter.place(unplaced, slot);
    if (task.getNodeId().isEmpty()) taskWriter.save(task);
    else taskWriter.block(task, progress.dependency().orElse(TaskStartBlocker.AWAITING_TURN));
  }

  /** Lets the task run, or else records what it waits for while it pulls its image. */
  private void start(Slot slot, TaskRecord unstarted) {
    Optional<TaskView> heldByStep =
        slot.current().filter(task -> task.record().getHeldBy() == CAUSE_HOOK_FAILED);
    if (heldByStep.filter(this::failsOnlyOnItsNode).isPresent()
        && tryElsewhere(slot, heldByStep.get())) return;
    TaskRecord task = taskWriter.place(unstarted, slot);
    if (task.getNodeId().isEmpty()) {
      taskWriter.save(task);
      return;
    }
    if (Handovers.isBefore(service, HANDOVER_STAGE_STARTING)) {
      taskWriter.block(task, TaskStartBlocker.AWAITING_IMPORT);
      return;
    }
    waitForPredecessor(slot, task)
        .or(progress::dependency)
        .or(() -> preStart.advance(slot, task))
        .or(() -> taskWriter.blockedReason(task))
        .ifPresentOrElse(reason -> taskWriter.block(task, reason), () -> taskWriter.run(task));
  }

  /**
   * Why the next task must wait for a leaving one. A task that is lost or past its deadline may
   * never be seen to stop, so it is waited for only to protect data.
   */
  private Optional<TaskStartBlocker> waitForPredecessor(Slot slot, TaskRecord next) {
    List<TaskView> awaited =
        slot.leaving().stream().filter(task -> soleWriter(task) || !lost(task)).toList();
    if (awaited.isEmpty()) return Optional.empty();
    Optional<TaskView> writer = awaited.stream().filter(this::soleWriter).findFirst();
    if (writer.isPresent())
      return Optional.of(TaskStartBlocker.forWriter(view, writer.get(), next));
    Optional<TaskView> sharer = UnnamedVolumeClaims.lastWriter(slot, next.getNodeId());
    if (sharer.isPresent() && !progress.startFirst())
      return Optional.of(TaskStartBlocker.forWriter(view, sharer.get(), next));
    // Leave at most one old task behind, or a hung engine would collect tasks for ever.
    boolean overlap =
        awaited.size() == 1
            && (progress.startFirst() || awaited.get(0).desired() == DESIRED_STATE_KILL);
    return overlap
        ? Optional.empty()
        : Optional.of(TaskStartBlocker.untilStopped(awaited.get(0).record()));
  }

  private boolean soleWriter(TaskView task) {
    return DataClaims.isSoleWriter(service.spec(), task.record());
  }

  private boolean lost(TaskView task) {
    return view.hasNode(task.nodeId(), NodeView::lost);
  }
}
