package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;

import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.Runs;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.RunRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Optional;

/**
 * Places and starts one service's runs, and stops those that cannot finish. A run is never moved or
 * replaced, since its work may be half done, and a deploy leaves it alone once it has started.
 *
 * @param dependency what must happen before any task of the current revision starts
 */
record RunReconciler(
    Proposal proposal,
    ServiceView service,
    TaskRecordWriter taskWriter,
    Optional<TaskStartBlocker> dependency) {
  private static final String CHANGED = "its service was changed before it started";

  void decide() {
    List<TaskView> runs = proposal.view().runsOf(service.name());
    for (TaskView task : runs.stream().sorted(TaskView.OLDEST_FIRST).toList()) {
      if (!taskWriter.batchHasRoom()) return;
      if (task.status().getAttempts() > 0) confirmClaims(task);
      if (!task.active()) continue;
      if (task.isPreStart()) {
        decideStep(task);
        continue;
      }
      Optional<String> reason = reasonToStop(task);
      if (reason.isEmpty() && task.desired() == DESIRED_STATE_PREPARE) start(task);
      reason.ifPresent(why -> stop(task, why));
    }
  }

  /** {@link PreStartGate} starts the run of a step, so all that is left is to stop it. */
  private void decideStep(TaskView task) {
    boolean started = task.desired() == DESIRED_STATE_RUN;
    Optional<String> needless = reasonToWithdraw(task, started);
    if (needless.isPresent()) {
      TaskRecord.Builder withdrawn = task.record().toBuilder();
      withdrawn.getRunBuilder().setReplaced(started).setSuperseded(!started);
      stop(new TaskView(withdrawn.build(), task.report()), needless.get());
    } else if (started) {
      reasonToStop(task).ifPresent(why -> stop(task, why));
    } else if (hasOwnImage(task) && task.record().getVolumeMove().isEmpty()) {
      // A pull that fails is otherwise the replica's to report, or ends the move of its data.
      abandonedPull(task).ifPresent(why -> stop(task, why));
    }
  }

  private Optional<String> reasonToWithdraw(TaskView step, boolean started) {
    if (service.stopped()) return Optional.of(Runs.SERVICE_STOPPED);
    boolean forService = PreStartTracker.isForService(service, step);
    if (!forService && !step.preStartStep().getPerReplica())
      return Optional.of("its service was changed");
    // A migration that has begun goes on, whichever replica it began for.
    if (forService && started) return Optional.empty();
    if (!PreStartRuns.isAwaited(proposal.view(), step))
      return Optional.of("its replica was stopped");
    boolean failed =
        !proposal.get(RecordKind.ROLLOUT, service.name()).getPreStart().getFailure().isEmpty();
    return failed && !started && step.template() == service.template()
        ? Optional.of("an earlier step failed")
        : Optional.empty();
  }

  private boolean hasOwnImage(TaskView run) {
    return service
        .revisionOf(run.template())
        .filter(
            revision ->
                !PreStartRuns.imageOf(revision, run.record())
                    .equals(revision.getSpec().getTemplate().getImage()))
        .isPresent();
  }

  private void stop(TaskView task, String reason) {
    if (task.placed()) taskWriter.stopForReplacement(task, reason);
    else Runs.stop(proposal, task, reason);
  }

  private Optional<String> reasonToStop(TaskView task) {
    // The stop itself has ended the commands that came before it.
    if (service.stopped() && !task.isOneOff()) return Optional.of(Runs.SERVICE_STOPPED);
    RunRecord run = task.record().getRun();
    if (run.hasDeadline() && proposal.hasReached(ProtoTimes.instant(run.getDeadline()))) {
      String wait = task.record().getReason().isEmpty() ? "" : ": " + task.record().getReason();
      return Optional.of(TaskStates.TIME_LIMIT_REACHED + wait);
    }
    if (!task.isOneOff()
        && task.desired() == DESIRED_STATE_PREPARE
        && ServiceSchedule.of(proposal.view(), service).isEmpty())
      return Optional.of("its schedule was removed before it started");
    NodeView node = proposal.view().node(task.nodeId()).orElse(null);
    if (node != null && node.lost()) return Optional.of("node " + node.name() + " was lost");
    if (node != null && node.drained()) return Optional.of("node " + node.name() + " was drained");
    if (node != null
        && node.inMaintenance()
        && !NodeMaintenance.mayFinish(service, task, node, proposal::hasReached))
      return Optional.of(NodeMaintenance.stopReason(node));
    return abandonedPull(task);
  }

  private static Optional<String> abandonedPull(TaskView task) {
    return task.blocker()
        .map(ProblemReport::getProblem)
        .filter(problem -> problem.getGivenUp() && task.status().getAttempts() == 0)
        .map(CauseMessages::describe);
  }

  private void start(TaskView unstarted) {
    // Nodes and addresses are chosen by the current spec, which may not fit an older template.
    if (unstarted.template() != service.template()) {
      if (unstarted.isOneOff()) stop(unstarted, CHANGED);
      else supersede(unstarted);
      return;
    }
    TaskRecord task = place(unstarted);
    if (task.getNodeId().isEmpty()) {
      taskWriter.save(task);
      return;
    }
    dependency
        .or(() -> taskWriter.blockedReason(task))
        .or(() -> waitForEarlierRun(task))
        .ifPresentOrElse(reason -> taskWriter.block(task, reason), () -> taskWriter.run(task));
  }

  /**
   * A leader that has died is known to be unreachable some seconds before its node counts as down.
   * A run that was placed there meanwhile could not be moved, and so would be lost.
   */
  private TaskRecord place(TaskView run) {
    TaskRecord.Builder task = run.record().toBuilder();
    // To avoid a node would outweigh that it has the run's volumes.
    if (DataClaims.localMounts(service.spec()).isEmpty())
      proposal.view().all(RecordKind.MANAGER).stream()
          .filter(manager -> manager.getState() == MANAGER_STATE_UNREACHABLE)
          .forEach(manager -> task.addAvoidedNodes(manager.getNodeId()));
    return taskWriter.place(task.build(), slot(run)).toBuilder().clearAvoidedNodes().build();
  }

  /** Hands the run to a task of the current template, so that the deploy does not cost it. */
  private void supersede(TaskView unstarted) {
    TaskRecord.Builder old = unstarted.record().toBuilder();
    taskWriter.save(
        service
            .newTask(taskWriter.newId(), old.getSlot(), proposal.timestamp())
            .setRun(old.getRun())
            .build());
    old.getRunBuilder().setSuperseded(true);
    taskWriter.stopForReplacement(new TaskView(old.build(), unstarted.report()), CHANGED);
  }

  /**
   * A run that has been told to stop still overlaps, for as long as its node can confirm its end.
   */
  private Optional<TaskStartBlocker> waitForEarlierRun(TaskRecord next) {
    ClusterView view = proposal.view();
    boolean mayOverlap =
        next.getRun().hasCommand()
            || ServiceSchedule.of(view, service).orElseThrow().overlap()
                == ServiceSchedule.Overlap.ALLOW;
    if (mayOverlap) return Optional.empty();
    return view.tasksOf(service.name()).stream()
        .filter(task -> task.leaving() && !task.isOneOff())
        .filter(task -> task.desired() == DESIRED_STATE_STOP)
        .filter(task -> view.hasNode(task.nodeId(), node -> !node.cannotStopTasks()))
        .findFirst()
        .map(task -> TaskStartBlocker.untilStopped(task.record()));
  }

  private static Slot slot(TaskView task) {
    return new Slot(
        task.slot(), Optional.empty(), Optional.empty(), Optional.empty(), List.of(task));
  }

  private void confirmClaims(TaskView task) {
    if (task.record().getDataList().stream()
        .flatMap(source -> DataClaims.claims(proposal, source).stream())
        .anyMatch(claim -> claim.getTaskIdsList().contains(task.id())))
      DataClaims.confirm(proposal, service, task.record());
  }
}
