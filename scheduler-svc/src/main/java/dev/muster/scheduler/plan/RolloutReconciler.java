package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_ROLLOUT;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_CONTINUE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static dev.muster.model.view.RecordKind.ROLLOUT;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.change.Canary;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.change.Revisions;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.TaskFailureCheck;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.PreStartProgress;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Advances one service's rollout: pulls the image on every node, then replaces a batch of slots at
 * a time while monitoring the new tasks. All its state is in the rollout's record.
 */
final class RolloutReconciler {
  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final TaskRecordWriter taskWriter;
  private final UpdatePolicy policy;
  private final TaskFailureCheck health;
  private final RolloutRecord.Builder rollout;
  private final Map<String, Problem> failures = new LinkedHashMap<>();
  // The slots that the rollout may replace: all, or only its canaries.
  private List<Slot> slots;

  RolloutReconciler(
      Proposal proposal, ServiceView service, List<Slot> slots, TaskRecordWriter taskWriter) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.taskWriter = taskWriter;
    this.service = service;
    this.slots = slots;
    this.policy = service.policy();
    this.health = ServiceStatus.of(view, service).taskHealth();
    this.rollout =
        view.find(ROLLOUT, service.name()).orElse(RolloutRecord.getDefaultInstance()).toBuilder();
  }

  /** Holds a stopped service's rollout where it is. A start takes it up again. */
  static void interrupt(Proposal proposal, ServiceView service) {
    proposal
        .find(ROLLOUT, service.name())
        .map(rollout -> rollout.toBuilder().setInterrupted(true).clearCanaryTime().build())
        .ifPresent(rollout -> proposal.put(ROLLOUT, rollout));
  }

  /** Takes the next step. Returns empty after a rollback or a promotion, to decide anew. */
  Optional<RolloutProgress> advance() {
    // A global service's node may return with a task that the rollout never reached.
    boolean leftBehind =
        rollout.getState() == ROLLOUT_STATE_COMPLETED
            && slots.stream().anyMatch(slot -> slot.oldTask().isPresent());
    if (leftBehind || !service.matchesRollout(rollout.build())) begin();
    if (canary().isPresent()) slots = CanarySlots.choose(service, slots, rollout);
    else if (rollout.getCanarySlotsCount() > 0) promote("its canary label was removed");
    if (rollout.getState() != ROLLOUT_STATE_COMPLETED && rollout.getGuarded()) collectFailures();
    PreStartTracker.update(view, service, rollout);
    if (rollout.getState() == ROLLOUT_STATE_RUNNING && (tooManyFailures() || heldByPreStart())) {
      if (rollBack()) return Optional.empty();
      pause();
    }
    boolean running = rollout.getState() == ROLLOUT_STATE_RUNNING;
    // Once a service is up, replacing one of its tasks does not wait for dependencies.
    Optional<TaskStartBlocker> dependency =
        running || service.heldBack() || rollout.getInterrupted()
            ? new RolloutDependencies(view, service, rollout.getInterrupted()).firstUnmet()
            : Optional.empty();
    if (dependency.isEmpty()) rollout.clearInterrupted();
    if (service.heldBack() && dependency.isEmpty())
      Revisions.amend(proposal, service, service.current().toBuilder().clearAwaitedTemplates());
    if (running && finishBatch() && dependency.isEmpty()) beginBatch();
    if (running && startFirst()) noteStopFirstFallback();
    // A scheduled service has no slot to prove its revision, which is good once it may run.
    boolean scheduled = ServiceSchedule.of(view, service).isPresent();
    if (scheduled && !service.heldBack()) rollout.setGoodTemplate(rollout.getTemplate());
    boolean settled =
        rollout.getState() != ROLLOUT_STATE_COMPLETED
            && !(scheduled && service.heldBack())
            && slots.stream().allMatch(this::isSettled);
    boolean promoted = false;
    if (settled && canary().isEmpty()) complete();
    else if (settled && running) promoted = awaitPromotion();
    proposal.put(ROLLOUT, rollout.build());
    if (promoted) return Optional.empty();
    return Optional.of(
        new RolloutProgress(
            rollout.getState() == ROLLOUT_STATE_PAUSED,
            rollout.getState() != ROLLOUT_STATE_COMPLETED && rollout.getGuarded(),
            startFirst(),
            Set.copyOf(rollout.getBatchList()),
            failures.keySet(),
            dependency,
            canary(),
            rollout.getPreStart()));
  }

  private Optional<Canary> canary() {
    return rollout.getStableTemplate() == 0
        ? Optional.empty()
        : Canary.of(view, service, rollout.build());
  }

  /** Holds a canary whose slots are all up. Returns whether its set time has now promoted it. */
  private boolean awaitPromotion() {
    if (!rollout.hasCanaryTime()) {
      rollout.setCanaryTime(proposal.timestamp());
      recordEvent("canary", canary().orElseThrow().describe());
    }
    if (canary().flatMap(Canary::promoteTime).filter(proposal::hasReached).isEmpty()) return false;
    // The stack's history says whether the deploy has failed.
    proposal.relyOn(RecordKind.STACK, service.stack());
    promote("it has run for its set time without a failure");
    return true;
  }

  private void promote(String reason) {
    RolloutRecord promoted = new Canary(view, service, rollout.build()).promoted();
    rollout.clear().mergeFrom(promoted);
    recordEvent("promoted", "revision " + service.revision() + ": " + reason);
  }

  private void begin() {
    if (rollout.getState() == ROLLOUT_STATE_RUNNING)
      recordEvent("superseded", "by revision " + service.revision());
    long good = goodRevision().map(RevisionRecord::getTemplate).orElse(0L);
    long stable = Canary.stableTemplate(view, service);
    boolean interrupted = rollout.getInterrupted();
    PreStartProgress preStart = PreStartTracker.begin(view, service, rollout.build());
    rollout
        .clear()
        .setInterrupted(interrupted)
        .setStableTemplate(stable)
        .setService(service.name())
        .setRevision(service.revision())
        .setTemplate(service.template())
        .setRestarts(service.record().getRestarts())
        .setState(ROLLOUT_STATE_RUNNING)
        .setStartTime(proposal.timestamp())
        .setGoodTemplate(good)
        .setGuarded(
            good != 0
                || stable != 0
                || slots.stream().anyMatch(slot -> slot.oldTask().isPresent()));
    if (preStart.getSerializedSize() > 0) rollout.setPreStart(preStart);
    recordEvent("started", "revision " + rollout.getRevision());
  }

  private void collectFailures() {
    Instant start = ProtoTimes.instant(rollout.getStartTime());
    boolean canary = canary().isPresent();
    for (Slot slot : slots) {
      for (TaskView task : slot.tasks()) {
        // A task that paused the last rollout counts in this one too, if it is still failing.
        boolean stillFailing =
            task.wanted()
                && task.status().getFailures() > 0
                && !health.hasPassed(task, proposal::hasReached);
        if (!service.upToDate(task) || (task.createTime().isBefore(start) && !stillFailing))
          continue;
        if (!task.wanted() && !task.record().hasStuck()) continue;
        Optional<Problem> failure =
            canary ? health.canaryFailure(task) : health.rolloutFailure(task);
        failure.ifPresent(problem -> failures.put(task.id(), problem));
      }
    }
  }

  private boolean tooManyFailures() {
    if (canary().isPresent()) return !failures.isEmpty();
    return policy.getFailureAction() != FAILURE_ACTION_CONTINUE
        && failures.size() > policy.getMaxFailureRatio() * slots.size();
  }

  /** No failure action can go on past a failed step, since no further task may start. */
  private boolean heldByPreStart() {
    return !rollout.getPreStart().getFailure().isEmpty()
        && slots.stream().anyMatch(slot -> slot.started().isEmpty());
  }

  /**
   * The revision that the replicas have, if a step has failed before any was updated. A pause could
   * not bring back one that had stopped to let the step write its data. The last good revision may
   * be older, and may not suit a migration that has run since.
   */
  private Optional<RevisionRecord> targetAfterFailedStep() {
    if (!heldByPreStart()
        || service.rollingBack()
        || PreStartTracker.hasStartedReplica(view, service)) return Optional.empty();
    return service
        .revisionOf(rollout.getPreStart().getPreviousTemplate())
        .filter(service.history()::contains);
  }

  private String describeFailure() {
    if (heldByPreStart())
      return "revision %s failed: %s"
          .formatted(service.revision(), rollout.getPreStart().getFailure());
    var first = failures.entrySet().iterator().next();
    String task = view.task(first.getKey()).map(TaskView::name).orElseThrow();
    return "revision %s failed: %s: %s"
        .formatted(service.revision(), task, CauseMessages.describe(first.getValue()));
  }

  private boolean rollBack() {
    Optional<RevisionRecord> unchanged = targetAfterFailedStep();
    if (policy.getFailureAction() != FAILURE_ACTION_ROLLBACK && unchanged.isEmpty()) return false;
    Optional<RevisionRecord> target =
        unchanged
            .or(this::goodRevision)
            .filter(good -> good.getTemplate() != rollout.getTemplate());
    if (target.isEmpty() || service.rollingBack()) {
      rollout.setNote("there is no working revision to roll back to");
      return false;
    }
    try {
      Rollbacks.apply(proposal, service, target.get(), describeFailure());
    } catch (PortOrNetworkUnavailableException failure) {
      rollout.setNote("cannot roll back: " + failure.getMessage());
      return false;
    }
    proposal.put(
        ROLLOUT,
        rollout.setState(ROLLOUT_STATE_PAUSED).setFailure(describeFailure()).clearBatch().build());
    recordEvent(
        "rolling-back", describeFailure() + "; returning to revision " + target.get().getNumber());
    return true;
  }

  private Optional<RevisionRecord> goodRevision() {
    return Rollbacks.lastGood(service, rollout.build());
  }

  private void pause() {
    rollout
        .setState(ROLLOUT_STATE_PAUSED)
        .setRevision(service.revision())
        .setFailure(describeFailure())
        .clearBatch();
    recordEvent("paused", rollout.getFailure());
  }

  /**
   * Ends the current batch if its slots are replaced, and returns whether no batch is under way.
   * After the first batch, the next also waits for the monitor period.
   */
  private boolean finishBatch() {
    if (rollout.getBatchCount() == 0) return true;
    Set<Integer> numbers = Set.copyOf(rollout.getBatchList());
    List<Slot> batch = slots.stream().filter(slot -> numbers.contains(slot.number())).toList();
    if (!batch.stream().allMatch(this::isReplaced)) return false;
    Instant next = proposal.now().plus(ProtoTimes.duration(policy.getDelay()));
    if (rollout.getBatchesBegun() == 1) {
      for (Slot slot : batch)
        next = ProtoTimes.later(next, health.monitorEnd(slot.current().orElseThrow()));
    }
    rollout.clearBatch().setNextBatchTime(ProtoTimes.timestamp(next));
    return true;
  }

  private boolean isReplaced(Slot slot) {
    if (slot.oldTask().isPresent() || slot.current().isEmpty()) return false;
    for (TaskView task : slot.leaving()) {
      if (task.desired() != DESIRED_STATE_KILL && !view.hasNode(task.nodeId(), NodeView::lost))
        return false;
    }
    TaskView task = slot.current().get();
    return task.running() || task.finished() || failures.containsKey(task.id());
  }

  private void beginBatch() {
    List<Slot> outdated =
        slots.stream()
            .filter(slot -> slot.oldTask().isPresent() && slot.started().isEmpty())
            .sorted(comparing(slot -> slot.oldTask().orElseThrow().running()))
            .toList();
    // Nothing stops until every node has the new image.
    if (outdated.isEmpty() || !outdated.stream().allMatch(Slot::isPrepared)) return;
    if (!proposal.hasReached(ProtoTimes.instant(rollout.getNextBatchTime()))) return;
    int size =
        policy.getParallelism() == 0
            ? outdated.size()
            : Math.min(policy.getParallelism(), outdated.size());
    outdated.subList(0, size).forEach(slot -> rollout.addBatch(slot.number()));
    rollout.setBatchesBegun(rollout.getBatchesBegun() + 1);
  }

  private void noteStopFirstFallback() {
    if (!rollout.getNote().isEmpty()) return;
    Set<Integer> batch = Set.copyOf(rollout.getBatchList());
    for (Slot slot : slots) {
      if (!batch.contains(slot.number()) || slot.oldTask().isEmpty() || !slot.isPrepared())
        continue;
      TaskView next = slot.current().orElseThrow();
      if (next.desired() != DESIRED_STATE_PREPARE) continue;
      Optional<String> held = taskWriter.conflictingResource(slot.oldTask().get(), next.record());
      if (held.isEmpty()) continue;
      rollout.setNote("using stop-first instead of start-first: the old task holds " + held.get());
      recordEvent("stop-first", rollout.getNote());
      return;
    }
  }

  /**
   * Whether the slot lets the rollout complete. Failures that the policy tolerates do, but a paused
   * rollout completes only when every slot is healthy.
   */
  private boolean isSettled(Slot slot) {
    if (slot.oldTask().isPresent() || slot.current().isEmpty()) return false;
    TaskView task = slot.current().get();
    return health.hasPassed(task, proposal::hasReached)
        || (rollout.getState() == ROLLOUT_STATE_RUNNING && failures.containsKey(task.id()));
  }

  private void complete() {
    // The replica whose own step failed is gone, and later ones get their own chance.
    if (rollout.hasPreStart() && PreStartTracker.isFinished(service, rollout.getPreStart()))
      rollout.setPreStart(PreStartRuns.withoutFailure(rollout.getPreStart()));
    if (failures.isEmpty() && !slots.isEmpty()) rollout.setGoodTemplate(rollout.getTemplate());
    rollout
        .setState(ROLLOUT_STATE_COMPLETED)
        .setEndTime(proposal.timestamp())
        .clearStableTemplate()
        .clearBatch()
        .clearFailure();
    recordEvent("completed", "revision " + service.revision());
  }

  private boolean startFirst() {
    return policy.getOrder() == UPDATE_ORDER_START_FIRST;
  }

  private void recordEvent(String action, String message) {
    proposal.record(EventBuilders.about(service, EVENT_KIND_ROLLOUT, action, message));
  }
}
