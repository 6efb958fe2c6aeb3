package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_PRE_START;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.UpdateOrder;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.Runs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.HookKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.PreStartProgress;
import dev.muster.store.v1.PreStartStep;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Holds a replica that is about to start until its pre_start steps have succeeded, and starts their
 * runs in order, on its node and with its slot's data. The first replica to arrive runs the steps
 * that the service needs once, and the others wait for those.
 */
final class PreStartGate {
  /** A step for one replica, or with the empty id for the whole service. */
  private record StepKey(String replicaId, int index) {}

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final PreStartProgress progress;
  private final TaskRecordWriter taskWriter;
  private final List<Hook> steps;
  private final Map<StepKey, TaskView> latestRuns = new HashMap<>();
  private final List<TaskView> leavingRuns = new ArrayList<>();

  PreStartGate(
      Proposal proposal,
      ServiceView service,
      PreStartProgress progress,
      TaskRecordWriter taskWriter) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.progress = progress;
    this.taskWriter = taskWriter;
    steps = service.spec().getTemplate().getPreStartList();
    PreStartRuns.of(view, service.name()).sorted(TaskView.OLDEST_FIRST).forEach(this::index);
  }

  private void index(TaskView run) {
    if (run.leaving() && !run.record().getRun().getSuperseded()) leavingRuns.add(run);
    PreStartStep step = run.preStartStep();
    boolean forgiven =
        step.getRound() != progress.getRound() && PreStartRuns.failure(run).isPresent();
    if (forgiven || PreStartRuns.isWithdrawn(run)) return;
    if (step.getPerReplica())
      latestRuns.put(new StepKey(step.getReplicaId(), step.getIndex()), run);
    else if (PreStartTracker.isForService(service, run))
      latestRuns.put(new StepKey("", step.getIndex()), run);
  }

  /** Takes the placed replica's steps further. Returns what it waits for, or empty if nothing. */
  Optional<TaskStartBlocker> advance(Slot slot, TaskRecord replica) {
    List<StepKey> pending = pendingSteps(replica);
    if (!pending.isEmpty() && !progress.getFailure().isEmpty())
      return Optional.of(failed(progress.getFailure(), progress.getFailedTask()));
    Optional<TaskStartBlocker> earlier = waitForEarlierRun(slot, pending);
    if (earlier.isPresent() || pending.isEmpty()) return earlier;
    // A replica whose node cannot get the image must not take the steps that the others wait for.
    if (!slot.isPrepared()) return Optional.of(TaskStartBlocker.AWAITING_TURN);

    // All are created at once, so that their images are there before an old replica stops.
    List<TaskView> runs = pending.stream().map(key -> runOf(key, replica)).toList();
    TaskView next = runs.get(0);
    Optional<ProblemReport> failure = PreStartRuns.failure(next);
    if (failure.isPresent())
      return Optional.of(failed(failure.get().getProblem().getMessage(), next.id()));
    List<TaskView> own =
        runs.stream()
            .filter(run -> run.preStartStep().getReplicaId().equals(replica.getId()))
            .toList();
    boolean mayStart =
        own.contains(next)
            && next.desired() == DESIRED_STATE_PREPARE
            && own.stream().allMatch(run -> run.state() == TASK_STATE_PREPARED);
    Optional<TaskStartBlocker> obstacle = mayStart ? start(slot, next.record()) : Optional.empty();
    String waiting = "waiting for " + PreStartRuns.stepName(next) + " in " + next.name();
    return obstacle.or(() -> Optional.of(new TaskStartBlocker(CAUSE_UNSPECIFIED, waiting, "")));
  }

  /**
   * Has the target of a move pull the images of the replica's own steps before anything stops. They
   * start through {@link #advance}, once the data is there.
   */
  void prepareOwnSteps(TaskRecord replica) {
    if (!progress.getFailure().isEmpty()) return;
    for (StepKey key : pendingSteps(replica)) {
      if (!key.replicaId().isEmpty()) runOf(key, replica);
    }
  }

  /**
   * Two migrations must never overlap, so a step for the service is awaited until it is seen to
   * have stopped. Any step may write its slot's unnamed volumes, which matters only on its own
   * node.
   */
  private Optional<TaskStartBlocker> waitForEarlierRun(Slot slot, List<StepKey> pending) {
    boolean migrates = pending.stream().anyMatch(key -> key.replicaId().isEmpty());
    for (TaskView run : leavingRuns) {
      boolean exclusive = migrates && !run.preStartStep().getPerReplica();
      boolean reachable =
          run.desired() == DESIRED_STATE_STOP
              && view.hasNode(run.nodeId(), node -> !node.cannotStopTasks());
      if (reachable && (exclusive || run.slot() == slot.number()))
        return Optional.of(TaskStartBlocker.untilStopped(run.record()));
      if (!exclusive) continue;
      String message =
          "%s may still be running on %s. Bring that node back, or give it up with `muster node rm`"
              .formatted(run.name(), view.nodeName(run.nodeId()));
      return Optional.of(new TaskStartBlocker(CAUSE_UNSPECIFIED, message, run.id()));
    }
    return Optional.empty();
  }

  private List<StepKey> pendingSteps(TaskRecord replica) {
    List<StepKey> pending = new ArrayList<>();
    for (int index = 0; index < steps.size(); index++) {
      boolean perReplica = steps.get(index).getPerReplica();
      var key = new StepKey(perReplica ? replica.getId() : "", index);
      TaskView run = latestRuns.get(key);
      boolean done =
          perReplica
              ? run != null && run.state() == TASK_STATE_COMPLETED
              : index < progress.getStepsDone();
      if (!done) pending.add(key);
    }
    return pending;
  }

  /** The step's run, which is created if it has none, or its last one is due to be tried again. */
  @CanIgnoreReturnValue
  private TaskView runOf(StepKey key, TaskRecord replica) {
    TaskView known = latestRuns.get(key);
    if (known != null && !isDueAgain(known)) return known;
    TaskRecord.Builder run =
        service
            .newTask(taskWriter.newId(), replica.getSlot(), proposal.timestamp())
            .clearReservations();
    run.getRunBuilder()
        .setTrigger(RUN_TRIGGER_PRE_START)
        .getPreStartBuilder()
        .setIndex(key.index())
        .setReplicaId(replica.getId())
        .setPerReplica(!key.replicaId().isEmpty())
        .setEarlierFailures(known == null ? 0 : PreStartRuns.failures(known))
        .setRound(progress.getRound());
    run.setReason("waiting for its turn");
    // Like its replica, it claims no data until the move's last step.
    if (!replica.getVolumeMove().isEmpty()) run.clearData().setVolumeMove(replica.getVolumeMove());
    var created =
        new TaskView(
            taskWriter.placeOn(run.build(), view.node(replica.getNodeId()).orElseThrow()), null);
    taskWriter.save(created.record());
    latestRuns.put(key, created);
    return created;
  }

  private boolean isDueAgain(TaskView run) {
    return run.finished()
        && PreStartRuns.failure(run).isPresent()
        && PreStartRuns.mayRetry(service, run)
        && proposal.hasReached(run.since().plus(PreStartRuns.RETRY_DELAY));
  }

  /** Tells the run to start, or returns what keeps it from starting. */
  private Optional<TaskStartBlocker> start(Slot slot, TaskRecord run) {
    Optional<TaskView> writer = slot.oldTask().filter(old -> sharesData(run, old));
    if (writer.isPresent()) {
      taskWriter.stopForReplacement(writer.get(), "it was replaced, and pre_start needs its data");
      return Optional.of(TaskStartBlocker.untilStopped(writer.get().record()));
    }
    Optional<TaskStartBlocker> obstacle = taskWriter.blockedReason(run);
    if (obstacle.isPresent()) return obstacle;
    Duration limit =
        HookKind.PRE_START.timeLimit(service.spec().getLabelsMap(), service.spec().getTemplate());
    TaskRecord.Builder limited = run.toBuilder();
    limited.getRunBuilder().setDeadline(ProtoTimes.timestamp(proposal.now().plus(limit)));
    slot.current()
        .map(replica -> replica.status().getImage().getImageId())
        .ifPresent(limited.getBindingsBuilder()::setReplicaImageId);
    taskWriter.run(limited.build());
    String step = HookKind.PRE_START.stepName(run.getRun().getPreStart().getIndex());
    proposal.record(
        Runs.event(view, run, "started", step + ", with revision " + service.revision()));
    return Optional.empty();
  }

  private boolean sharesData(TaskRecord run, TaskView old) {
    boolean sharesUnnamedVolumes =
        old.status().getUnnamedVolumesCount() > 0
            && old.nodeId().equals(run.getNodeId())
            && service.policy().getOrder() != UpdateOrder.UPDATE_ORDER_START_FIRST;
    return sharesUnnamedVolumes || Runs.wouldShareData(service, run, old.record());
  }

  private static TaskStartBlocker failed(String message, String runId) {
    return new TaskStartBlocker(CAUSE_HOOK_FAILED, message, runId);
  }
}
