package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_NO_ADDRESS;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.EventKind.EVENT_KIND_TASK;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;

import com.google.protobuf.Timestamp;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.ResourceNames;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.Optional;
import java.util.random.RandomGenerator;

/**
 * Creates, places, starts and stops one service's tasks in the proposal, and records the events.
 */
final class TaskWriter {
  // Limits the size of one batch. The rest follows as soon as the batch is committed.
  private static final int MAX_WRITES_PER_BATCH = 1_000;

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final AllocationIndex allocationIndex;
  private final CapacityCheck capacity;
  private final AddressAllocator addresses;
  private final NodeSelector selector;
  private final RandomGenerator random;
  private int written;

  TaskWriter(
      Proposal proposal, ServiceView service, AddressAllocator addresses, RandomGenerator random) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.addresses = addresses;
    this.random = random;
    allocationIndex = new AllocationIndex(view);
    capacity = new CapacityCheck(view, service, allocationIndex);
    selector = new NodeSelector(proposal, service, allocationIndex, capacity, addresses);
  }

  /** Whether the batch has room for another slot's decision. */
  boolean batchHasRoom() {
    return written < MAX_WRITES_PER_BATCH;
  }

  /** A new task of the current revision, not yet placed or saved. */
  TaskRecord newTask(Slot slot) {
    RevisionRecord revision = service.current();
    return TaskRecord.newBuilder()
        .setId(ResourceNames.newId(random))
        .setService(service.name())
        .setSlot(slot.number())
        .setTemplate(revision.getTemplate())
        .setTemplateSince(revision.getTemplateSince())
        .setRestarts(service.record().getRestarts())
        .setCreateTime(now())
        .setDesired(DESIRED_STATE_PREPARE)
        .setOrderTime(now())
        .addAllHostPorts(revision.getPortsList().stream().filter(PublishedPorts::hostMode).toList())
        .addAllData(TaskTemplates.writableSources(revision.getSpec().getTemplate()))
        .setReservations(revision.getSpec().getTemplate().getReservations())
        .build();
  }

  /**
   * Fills a slot that had completed in the revision that a rollback restores. The new task is
   * recorded as completed, and never runs.
   */
  void keepCompleted(Slot slot) {
    RevisionRecord revision = service.current();
    TaskRecord.Builder task =
        newTask(slot).toBuilder()
            .setNodeId(revision.getCompletedSlotsOrThrow(slot.number()))
            .setDesired(DESIRED_STATE_RUN)
            .setReason(
                "it completed in revision "
                    + revision.getRollback().getRestores()
                    + ", and a rollback does not run it again");
    task.getOutcomeBuilder().setTaskId(task.getId()).setState(TASK_STATE_COMPLETED).setSince(now());
    write(task.build());
    proposal.record(
        EventBuilders.about(view, task.build(), EVENT_KIND_TASK, "skipped", task.getReason()));
  }

  Optional<NodeView> bestNode(TaskRecord task, Slot slot) {
    return selector.choose(task, slot).node();
  }

  /** Returns the task with a node, or else with the reason why no node fits. */
  TaskRecord place(TaskRecord task, Slot slot) {
    if (!task.getNodeId().isEmpty()) return task;
    NodeSelector.Choice choice = selector.choose(task, slot);
    TaskRecord.Builder placed =
        task.toBuilder().setReason(choice.rejectionReason()).setHeldBy(choice.cause());
    if (choice.node().isEmpty()) return placed.build();
    NodeView node = choice.node().get();
    allocationIndex.add(node.id(), placed.setNodeId(node.id()).setOrderTime(now()).build());
    addresses.recordPlacement(node);
    DataClaims.claim(proposal, service, placed.build());
    proposal.relyOn(RecordKind.NODE, node.id());
    return placed.build();
  }

  /** Why the placed task cannot start on its node right now. */
  Optional<BlockedReason> blockedReason(TaskRecord task) {
    return DataHandover.lastWriter(view, service, task)
        .map(writer -> BlockedReason.forWriter(view, writer, task))
        .or(
            () ->
                capacity
                    .findConflict(task.getNodeId(), task)
                    .map(conflict -> BlockedReason.untilStopped(conflict.task())))
        .or(
            () ->
                addresses
                    .shortageReason(task.getNodeId())
                    .map(message -> new BlockedReason(CAUSE_NO_ADDRESS, message, "")));
  }

  /** The resource, held by the old task, that keeps its successor from starting beside it. */
  Optional<String> conflictingResource(TaskView old, TaskRecord successor) {
    return capacity
        .findConflict(successor.getNodeId(), successor)
        .filter(conflict -> old.nodeId().equals(successor.getNodeId()))
        .map(CapacityCheck.Conflict::resource)
        .or(
            () ->
                addresses
                    .shortageReason(successor.getNodeId())
                    .filter(message -> old.record().getAddressesCount() > 0)
                    .map(message -> "an address: " + message));
  }

  /** Tells the task to run. Call only if it has no {@link #blockedReason}. */
  void run(TaskRecord task) {
    TaskRecord running =
        task.toBuilder()
            .setDesired(DESIRED_STATE_RUN)
            .setOrderTime(now())
            .clearReason()
            .clearHeldBy()
            .clearAwaits()
            .putAllAddresses(addresses.lease(task.getNodeId()))
            .build();
    capacity.recordStart(running);
    save(running);
  }

  void block(TaskRecord task, BlockedReason block) {
    save(
        task.toBuilder()
            .setHeldBy(block.cause())
            .setReason(block.message())
            .setAwaits(block.awaits())
            .build());
  }

  void stop(TaskView task, String reason) {
    stop(task, reason, false);
  }

  /**
   * Like {@link #stop}, for a task that is being replaced. If its node or engine is unreachable,
   * the successor does not wait for it, unless it is the sole writer of data.
   */
  void stopForReplacement(TaskView task, String reason) {
    boolean harmless =
        task.desired() == DESIRED_STATE_PREPARE
            || !DataClaims.isSoleWriter(service.spec(), task.record());
    stop(
        task,
        reason,
        harmless
            && view.node(task.nodeId())
                .filter(node -> node.lost() || node.status().hasEngineProblem())
                .isPresent());
  }

  void save(TaskRecord task) {
    Optional<TaskRecord> known = view.find(RecordKind.TASK, task.getId());
    if (known.equals(Optional.of(task))) return;
    write(task);
    if (task.getNodeId().isEmpty()) {
      proposal.record(
          EventBuilders.about(view, task, EVENT_KIND_TASK, "pending", task.getReason()));
    } else if (known.filter(earlier -> !earlier.getNodeId().isEmpty()).isEmpty()) {
      proposal.record(
          EventBuilders.about(
              view,
              task,
              EVENT_KIND_TASK,
              "assigned",
              "revision " + service.current().getNumber()));
    }
  }

  private void stop(TaskView task, String reason, boolean forsaken) {
    TaskRecord stopped =
        task.record().toBuilder()
            .setDesired(DESIRED_STATE_STOP)
            .setOrderTime(now())
            .setReason(reason)
            .clearHeldBy()
            .clearAwaits()
            .setForsaken(forsaken)
            .build();
    write(stopped);
    if (task.placed() && task.desired() == DESIRED_STATE_PREPARE)
      DataClaims.withdraw(proposal, stopped);
    if (task.placed() && !task.finished())
      proposal.record(EventBuilders.about(view, stopped, EVENT_KIND_TASK, "stopping", reason));
  }

  private void write(TaskRecord task) {
    written++;
    proposal.put(RecordKind.TASK, task);
  }

  private Timestamp now() {
    return ProtoTimes.timestamp(proposal.now());
  }
}
