package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Dependency;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Decides the next step for each slot of one service: create, start, replace or move its task.
 */
final class SlotReconciler {
  private static final String REPLACED = "it was replaced";

  private final ClusterView view;
  private final ServiceView service;
  private final List<Slot> slots;
  private final RolloutProgress stage;
  private final TaskWriter orders;
  private final NodeLocalFailures localFailures;
  private final Proposal proposal;
  private final Set<String> inTheWay;
  private boolean oneIsDown;

  SlotReconciler(
      Proposal proposal,
      ServiceView service,
      List<Slot> slots,
      RolloutProgress stage,
      TaskWriter orders) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.slots = slots;
    this.stage = stage;
    this.orders = orders;
    localFailures = new NodeLocalFailures(proposal, slots);
    Set<String> awaitedServices =
        Stream.concat(
                Stream.of(service.name()),
                service.spec().getDependenciesList().stream().map(Dependency::getService))
            .collect(toSet());
    inTheWay =
        view.heldTasks().stream()
            .map(TaskView::record)
            .filter(task -> awaitedServices.contains(task.getService()))
            .map(TaskRecord::getAwaits)
            .collect(toSet());
    oneIsDown = slots.stream().anyMatch(Slot::changingOver);
  }

  void decide() {
    // Slots that are serving go first, so that an empty slot cannot take their host ports.
    for (Slot slot :
        slots.stream().sorted(comparing(slot -> slot.incumbent().isEmpty())).toList()) {
      if (orders.open()) decide(slot);
    }
  }

  private void decide(Slot slot) {
    UnnamedVolumeClaims.update(proposal, service, slot);
    if (!slot.useless().isEmpty()) {
      // The slot is reconciled again once these tasks count as leaving.
      slot.useless().forEach(task -> orders.retire(task, REPLACED));
    } else if (slot.current().isEmpty()
        && service.rollingBack()
        && service.current().containsCompletedSlots(slot.number())) {
      orders.keepCompleted(slot);
    } else if (slot.displaced().isPresent()) {
      move(slot, slot.displaced().get());
    } else if (slot.incumbent().isEmpty()) {
      fill(slot);
    } else if (slot.current().isPresent()) {
      swap(slot, slot.incumbent().get(), slot.current().get());
    } else if (!stage.paused()) {
      prepare(slot, orders.draft(slot));
    }
  }

  private void fill(Slot slot) {
    Optional<TaskView> started = slot.current().filter(task -> task.desired() == DESIRED_STATE_RUN);
    started
        .filter(task -> task.status().getAttempts() > 0)
        .ifPresent(task -> DataClaims.confirm(proposal, service, task.record()));
    if (started.isEmpty()) start(slot, successor(slot));
    else if (!stage.judging() && localFailures.blameNode(started.get()))
      tryElsewhere(slot, started.get());
  }

  private void tryElsewhere(Slot slot, TaskView failing) {
    TaskRecord next =
        orders.draft(slot).toBuilder()
            .addAllShuns(failing.record().getShunsList())
            .addShuns(failing.nodeId())
            .build();
    if (orders
        .bestNode(next, slot)
        .filter(node -> !next.getShunsList().contains(node.id()))
        .isEmpty()) return;
    orders.retire(failing, "it failed only on " + view.nodeName(failing.nodeId()));
    orders.save(orders.place(next, slot));
  }

  private void swap(Slot slot, TaskView incumbent, TaskView successor) {
    boolean failed = stage.failed().contains(successor.id());
    if (stage.paused() && (failed || !successor.running())) {
      orders.retire(successor, "the rollout was paused");
    } else if (successor.desired() == DESIRED_STATE_RUN) {
      if (successor.running() || successor.finished() || failed) orders.retire(incumbent, REPLACED);
    } else if (inTheWay.contains(incumbent.id()) && successor.state() == TASK_STATE_PREPARED) {
      // The old task holds something that the rollout is waiting for, so its turn would never come.
      orders.retire(incumbent, REPLACED);
    } else if (!stage.batch().contains(slot.number()) || successor.state() != TASK_STATE_PREPARED) {
      prepare(slot, successor.record());
    } else if (stage.startFirst() && orders.clash(incumbent, successor.record()).isEmpty()) {
      start(slot, successor.record());
    } else {
      orders.retire(incumbent, REPLACED);
    }
  }

  /**
   * Moves a slot to another node. The old task stays wanted until its successor runs, so it is adopted again if its node returns first.
   */
  private void move(Slot slot, Slot.Displaced leaver) {
    TaskView old = leaver.task();
    Optional<TaskView> started = slot.current().filter(task -> task.desired() == DESIRED_STATE_RUN);
    if (started.isPresent()) {
      if (started.get().running() || started.get().state() == TASK_STATE_COMPLETED)
        orders.retire(old, leaver.why().reason());
      return;
    }
    TaskRecord next = orders.place(successor(slot), slot);
    boolean soleWriter = DataClaims.soleWriter(service.spec(), old.record());
    boolean mayOverlap =
        !soleWriter
            && (leaver.why().unreachable()
                || (!ServiceSpecs.stopsBeforeMoving(service.spec())
                    && (next.getNodeId().isEmpty() || orders.clash(old, next).isEmpty())));
    if (next.getNodeId().isEmpty() && !old.record().getMoveTo().isEmpty()) {
      orders.save(old.record().toBuilder().clearMoveTo().build());
    } else if (mayOverlap || next.getNodeId().isEmpty()) {
      start(slot, next);
    } else if (leaver.why().unreachable()) {
      orders.hold(next, BlockedReason.forWriter(view, old, next));
    } else if (!oneIsDown
        && slot.current().filter(task -> task.state() == TASK_STATE_PREPARED).isPresent()) {
      oneIsDown = true;
      orders.retire(old, leaver.why().reason());
    } else {
      orders.hold(next, BlockedReason.untilStopped(old.record()));
    }
  }

  private TaskRecord successor(Slot slot) {
    return slot.current().map(TaskView::record).orElseGet(() -> orders.draft(slot));
  }

  /**
   * Places the task so that it pulls its image ahead of its turn.
   */
  private void prepare(Slot slot, TaskRecord unplaced) {
    TaskRecord task = orders.place(unplaced, slot);
    if (task.getNodeId().isEmpty()) orders.save(task);
    else orders.hold(task, stage.dependency().orElse(BlockedReason.ITS_TURN));
  }

  /** Lets the task run, or else records what it waits for while it pulls its image. */
  private void start(Slot slot, TaskRecord unstarted) {
    TaskRecord task = orders.place(unstarted, slot);
    if (task.getNodeId().isEmpty()) {
      orders.save(task);
      return;
    }
    predecessor(slot, task)
        .or(stage::dependency)
        .or(() -> orders.obstacle(task))
        .ifPresentOrElse(hold -> orders.hold(task, hold), () -> orders.run(task));
  }

  /**
   * Why the next task must wait for a leaving one. A task that is lost or past its deadline may never be seen to stop, so it is waited for only to protect data.
   */
  private Optional<BlockedReason> predecessor(Slot slot, TaskRecord next) {
    List<TaskView> awaited =
        slot.leaving().stream().filter(task -> soleWriter(task) || !lost(task)).toList();
    if (awaited.isEmpty()) return Optional.empty();
    Optional<TaskView> writer = awaited.stream().filter(this::soleWriter).findFirst();
    if (writer.isPresent()) return Optional.of(BlockedReason.forWriter(view, writer.get(), next));
    Optional<TaskView> sharer = UnnamedVolumeClaims.lastWriter(slot, next.getNodeId());
    if (sharer.isPresent() && !stage.startFirst())
      return Optional.of(BlockedReason.forWriter(view, sharer.get(), next));
    // Leave at most one old task behind, or a hung engine would collect tasks for ever.
    boolean overlap =
        awaited.size() == 1
            && (stage.startFirst() || awaited.get(0).desired() == DESIRED_STATE_KILL);
    return overlap
        ? Optional.empty()
        : Optional.of(BlockedReason.untilStopped(awaited.get(0).record()));
  }

  private boolean soleWriter(TaskView task) {
    return DataClaims.soleWriter(service.spec(), task.record());
  }

  private boolean lost(TaskView task) {
    return view.node(task.nodeId()).filter(NodeView::lost).isPresent();
  }
}
