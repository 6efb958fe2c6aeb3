package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_NO_ADDRESS;
import static dev.muster.api.v1.Cause.CAUSE_VOLUME_BUSY;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.model.change.EventBuilders.taskEvent;

import com.google.common.collect.Maps;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.Handovers;
import dev.muster.model.run.Runs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumeGuard;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.TaskBindings;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** Creates, places, starts and stops one service's tasks in the proposal, with events. */
final class TaskRecordWriter {
  // Limits the size of one batch. The rest follows as soon as the batch is committed.
  private static final int MAX_WRITES_PER_BATCH = 1_000;

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final AllocationIndex allocations;
  private final CapacityCheck capacity;
  private final AddressAllocator addresses;
  private final Colocation colocation;
  private final FollowerRoom followers;
  private final NodeSelector selector;
  private final RandomGenerator random;
  private final List<TaskRecord> startedWriters = new ArrayList<>();
  private final Set<String> pendingReasons = new HashSet<>();
  private int written;

  TaskRecordWriter(
      Proposal proposal,
      ServiceView service,
      AddressAllocator addresses,
      Colocation colocation,
      RandomGenerator random) {
    this.colocation = colocation;
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.addresses = addresses;
    this.random = random;
    allocations = new AllocationIndex(view);
    capacity = new CapacityCheck(view, service, allocations);
    followers = new FollowerRoom(proposal, service, allocations);
    selector = new NodeSelector(proposal, service, allocations, capacity, addresses, colocation);
  }

  /** Whether the batch has room for another slot's decision. */
  boolean batchHasRoom() {
    return written < MAX_WRITES_PER_BATCH;
  }

  boolean hasWritten() {
    return written > 0;
  }

  String newId() {
    return ObjectNames.newId(random);
  }

  /** A new task of the current revision, not yet placed or saved. */
  TaskRecord newTask(Slot slot) {
    return draft(proposal, service, newId(), slot.number());
  }

  static TaskRecord draft(Proposal proposal, ServiceView service, String id, int slot) {
    return service
        .newTask(id, slot, proposal.timestamp())
        .addAllHostPorts(
            service.current().getPortsList().stream().filter(PublishedPorts::hostMode).toList())
        .build();
  }

  /**
   * Fills a slot that has completed before, in the revision that a rollback restores or in Swarm.
   * The new task is recorded as completed, and never runs.
   */
  void keepCompleted(Slot slot, String nodeId, String reason) {
    TaskRecord.Builder task =
        newTask(slot).toBuilder().setNodeId(nodeId).setDesired(DESIRED_STATE_RUN).setReason(reason);
    task.getOutcomeBuilder()
        .setTaskId(task.getId())
        .setState(TASK_STATE_COMPLETED)
        .setSince(proposal.timestamp());
    write(task.build());
    proposal.record(taskEvent(view, task.build(), "skipped", task.getReason()));
  }

  Optional<NodeView> bestNode(TaskRecord task, Slot slot) {
    return selector.choose(task, slot).node();
  }

  /** Why the followers that a maintenance has displaced cannot join the task where it is. */
  Optional<String> strandsFollowers(TaskView task, Slot slot) {
    return view.node(task.nodeId())
        .flatMap(node -> followers.rejectionReason(node, task.record(), slot));
  }

  /** Returns the task with a node, or else with the reason why no node fits. */
  TaskRecord place(TaskRecord task, Slot slot) {
    if (!task.getNodeId().isEmpty()) return task;
    NodeSelector.Choice choice = selector.choose(task, slot);
    TaskRecord.Builder placed =
        task.toBuilder().setReason(choice.rejectionReason()).setHeldBy(choice.cause());
    if (choice.node().isEmpty()) return placed.build();
    return placeOn(placed.build(), choice.node().get());
  }

  /** Returns the task with this node, which the caller knows to fit. */
  TaskRecord placeOn(TaskRecord task, NodeView node) {
    TaskRecord.Builder placed = task.toBuilder();
    allocations.add(
        node.id(), placed.setNodeId(node.id()).setDesiredTime(proposal.timestamp()).build());
    addresses.recordPlacement(node);
    // A run that only reads, or whose data may be lost, must not move its replica's claim.
    boolean claims =
        !task.hasRun() || (task.getDataCount() > 0 && !DataClaims.isDisposable(service.spec()));
    if (claims && task.getVolumeMove().isEmpty())
      DataClaims.claim(proposal, service, placed.build());
    proposal.relyOn(RecordKind.NODE, node.id());
    return placed.build();
  }

  /** Why the placed task cannot start on its node right now. */
  Optional<TaskStartBlocker> blockedReason(TaskRecord task) {
    Optional<String> busy =
        view.node(task.getNodeId())
            .flatMap(node -> new VolumeGuard(proposal, service).busyReason(task, node));
    if (busy.isPresent())
      return Optional.of(new TaskStartBlocker(CAUSE_VOLUME_BUSY, busy.get(), ""));
    Optional<TaskView> writer =
        SlotDataAffinity.lastWriter(view, service, task).or(() -> writerBeside(task));
    if (writer.isPresent())
      return Optional.of(TaskStartBlocker.forWriter(view, writer.get(), task));
    Optional<CapacityCheck.Conflict> conflict = capacity.findConflict(task.getNodeId(), task);
    if (conflict.isPresent())
      return Optional.of(TaskStartBlocker.untilStopped(conflict.get().task()));
    return addresses
        .shortageReason(task.getNodeId())
        .map(message -> new TaskStartBlocker(CAUSE_NO_ADDRESS, message, ""))
        .or(() -> colocation.blockedReason(task));
  }

  /** A task that may be writing the same data, where one of the two is a run. */
  private Optional<TaskView> writerBeside(TaskRecord task) {
    if (task.getDataCount() == 0 || view.runsOf(service.name()).isEmpty()) return Optional.empty();
    Stream<TaskView> earlier =
        view.tasksOf(service.name()).stream()
            .filter(other -> other.occupiesNode() && other.desired() != DESIRED_STATE_PREPARE)
            .filter(other -> !other.record().getStoppedUnreachable());
    return Stream.concat(earlier, startedWriters.stream().map(other -> new TaskView(other, null)))
        .filter(other -> Runs.wouldShareData(service, task, other.record()))
        .findFirst();
  }

  /** The resource, held by the old task, that keeps its successor from starting beside it. */
  Optional<String> conflictingResource(TaskView old, TaskRecord successor) {
    String nodeId = successor.getNodeId();
    Optional<CapacityCheck.Conflict> conflict = capacity.findConflict(nodeId, successor);
    if (conflict.isPresent() && old.nodeId().equals(nodeId))
      return Optional.of(conflict.get().resource());
    if (old.record().getAddressesCount() == 0) return Optional.empty();
    return addresses.shortageReason(nodeId).map(message -> "an address: " + message);
  }

  /** Tells the task to run. Call only if it has no {@link #blockedReason}. */
  void run(TaskRecord task) {
    TaskBindings.Builder bindings =
        TaskBindings.newBuilder()
            .setReplicaImageId(task.getBindings().getReplicaImageId())
            .putAllGenericUnits(capacity.freeUnits(task));
    colocation.bind(task, bindings);
    Handovers.slot(service, task.getSlot())
        .ifPresent(inherited -> bindings.putAllAdoptedVolumes(inherited.getUnnamedVolumesMap()));
    // The new node's agent would not think of a name that an engine chose.
    UnnamedVolumeClaims.tiedClaim(proposal, service, task.getSlot())
        .ifPresent(
            claim ->
                bindings.putAllAdoptedVolumes(
                    Maps.filterValues(claim.getUnnamedVolumesMap(), VolumeNames::isNamedByEngine)));
    if (task.getRun().getCommand().getReadOnly())
      bindings.getVolumesBuilderList().forEach(mount -> mount.setReadOnly(true));
    TaskRecord running =
        task.toBuilder()
            .setDesired(DESIRED_STATE_RUN)
            .setDesiredTime(proposal.timestamp())
            .clearReason()
            .clearHeldBy()
            .clearAwaitedTask()
            .putAllAddresses(addresses.lease(task.getNodeId()))
            .build();
    if (bindings.build().getSerializedSize() > 0)
      running = running.toBuilder().setBindings(bindings).build();
    capacity.recordStart(running);
    if (running.getDataCount() > 0) startedWriters.add(running);
    save(running);
  }

  void block(TaskRecord task, TaskStartBlocker block) {
    save(
        task.toBuilder()
            .setHeldBy(block.cause())
            .setReason(block.message())
            .setAwaitedTask(block.awaits())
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
    stop(task, reason, harmless && view.hasNode(task.nodeId(), NodeView::cannotStopTasks));
  }

  /** Stops a task that was never told to run, and that nothing need wait for. */
  void stopUnstarted(TaskView task, String reason) {
    stop(task, reason, true);
  }

  void save(TaskRecord task) {
    Optional<TaskRecord> known = view.find(RecordKind.TASK, task.getId());
    if (known.equals(Optional.of(task))) return;
    write(task);
    if (task.getNodeId().isEmpty()) {
      // A new reason is told once, or a node's hiccup would push all other events out.
      if (pendingReasons.add(task.getReason()) || known.isEmpty())
        proposal.record(taskEvent(view, task, "pending", task.getReason()));
    } else if (known.filter(earlier -> !earlier.getNodeId().isEmpty()).isEmpty()) {
      proposal.record(taskEvent(view, task, "assigned", "revision " + service.revision()));
    }
  }

  private void stop(TaskView task, String reason, boolean notAwaited) {
    TaskRecord stopped =
        task.withDesired(DESIRED_STATE_STOP, reason, proposal.timestamp())
            .clearHeldBy()
            .clearAwaitedTask()
            .setStoppedUnreachable(notAwaited)
            .build();
    write(stopped);
    if (task.placed() && task.desired() == DESIRED_STATE_PREPARE)
      DataClaims.withdraw(proposal, stopped);
    if (task.occupiesNode()) proposal.record(taskEvent(view, stopped, "stopping", reason));
  }

  private void write(TaskRecord task) {
    written++;
    proposal.put(RecordKind.TASK, task);
  }
}
